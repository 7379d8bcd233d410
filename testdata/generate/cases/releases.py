"""Tables that Hudi 0.14 and 0.15 write and read. Their rows differ from those that 1.x reads in the same files."""

from case import Build, Case
from cases import merging, payloads
from table import Table

OLD_DMS = {"hoodie.datasource.write.payload.class": "org.apache.hudi.payload.AWSDmsAvroPayload"}


def partition_values(t: Table) -> list[str]:
    t.define("id string, ts long, city string", partition="city", merge="payload")
    t.options |= {"hoodie.index.type": "GLOBAL_SIMPLE", "hoodie.simple.index.update.partition.path": "false"}
    cities = ["paris", "paris", "rome", "a=b", "50%25", "", None]
    inserted = t.insert((f"k{n}", 10, city) for n, city in enumerate(cities))
    t.upsert([("k0", 20, "rome"), ("k3", 20, "a=b")])
    return [inserted]


def case(release: str, name: str, about: str, build: Build, column: str, tags: str = "") -> Case:
    name = f"v6_mor_release_{release.replace('.', '')}_{name}"
    lookups = [["id"], [column]]
    return Case(name, about, build, version=6, shape="avro-log", tags=tags, lookups=lookups, by_old_release=True)


def merged(release: str, name: str, about: str, build: Build) -> Case:
    return case(release, name, f"{about} Each key is named after its history.", build, "written_by")


def by_payload(name: str, payload: str, build: Build, tags: str = "") -> Case:
    return case("0.15", name, f"{payload}. Each key is named after its history.", build, "b", tags)


NON_DEFAULTS, PARTIAL = "OverwriteNonDefaultsWithLatestAvroPayload", "PartialUpdateAvroPayload"
DMS = payloads.history("ts long, Op string", "ts", lambda n, deleted: (n, "D" if deleted else "U"), OLD_DMS)

CASES_OF_RELEASE = {
    "0.14": [
        merged("0.14", "event_time", "DefaultHoodieRecordPayload.", merging.history("event", "int", None, sql=False)),
    ],
    "0.15": [
        merged("0.15", "default", "The default payload.", merging.history("commit", "long", None, sql=False)),
        merged("0.15", "by_text", "Event time, by text.", merging.history("event", "string", None, sql=False)),
        by_payload("non_defaults", NON_DEFAULTS, payloads.flagged(NON_DEFAULTS), payloads.FILLS),
        by_payload("partial", PARTIAL, payloads.flagged(PARTIAL), payloads.FILLS),
        by_payload("dms", "AWSDmsAvroPayload, under its first name", DMS),
        by_payload("postgres", "PostgresDebeziumAvroPayload", payloads.POSTGRES, payloads.FILLS),
        by_payload("mysql", "MySqlDebeziumAvroPayload", payloads.mysql("_event_seq")),
        case(
            "0.15",
            "partition_values",
            "Partition values that a path does not keep, and a row whose value has changed while it stayed in place.",
            partition_values,
            "city",
        ),
    ],
}
