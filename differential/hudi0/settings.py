"""Draws the settings of one table, among those that Hudi 0.x has."""

from dataclasses import dataclass
from random import Random
from typing import Literal

from differential.hudi import settings

MODEL = "org.apache.hudi.common.model."
# "" leaves the choice to Hudi.
PAYLOADS = (
    "",
    MODEL + "DefaultHoodieRecordPayload",
    MODEL + "OverwriteNonDefaultsWithLatestAvroPayload",
    MODEL + "PartialUpdateAvroPayload",
    "",
    MODEL + "DefaultHoodieRecordPayload",
    "org.apache.hudi.payload.AWSDmsAvroPayload",
    MODEL + "EventTimeAvroPayload",
    MODEL + "OverwriteWithLatestAvroPayload",
    MODEL + "PartialUpdateAvroPayload",
    MODEL + "AWSDmsAvroPayload",
)
ORDERINGS = ("int", "int", "long", "long", "long", "string", "string", "timestamp", "decimal(12,3)", "double")
ODD_PARTITIONS = ("a=b", "50%25 off", "", None, "default", "x y+z", "é", "p/q")
# The indexes that find a key in any partition, each with the option that moves its row to a new one.
GLOBAL_INDEXES = {
    "GLOBAL_SIMPLE": "hoodie.simple.index.update.partition.path",
    "RECORD_INDEX": "hoodie.record.index.update.partition.path",
}


@dataclass(frozen=True)
class Settings(settings.Settings):
    # Whether the writer is told nothing but the table's type and its key, ordering and partition columns.
    defaults: bool
    partitions: tuple[str | None, ...]


def draw(release: str, seed: int) -> Settings:
    """The payloads and the rare settings take turns."""
    rng = Random(f"settings {release} {seed}")
    defaults = seed % 8 == 0
    kind: Literal["cow", "mor"] = "cow" if seed % 12 == 4 or seed == 24 else "mor"
    partitions: tuple[str | None, ...] = ()
    if rng.random() < 0.6 or seed % 8 == 3:
        partitions = ("a", *rng.sample(ODD_PARTITIONS, rng.randint(1, 2)))
    index = rng.choice(["SIMPLE", "SIMPLE", "BUCKET", "BUCKET", "BLOOM", *["GLOBAL_SIMPLE"] * 3 * bool(partitions)])
    index = "SIMPLE" if defaults else "RECORD_INDEX" if seed % 8 == 3 else index
    payload = "" if defaults else PAYLOADS[seed % len(PAYLOADS)]
    if "Dms" in payload and index == "BUCKET":  # The payload throws on a deleted key that no base file has.
        index = "BLOOM"
    return Settings(
        version=6,
        kind=kind,
        merge="event",
        payload=payload,
        ordering={"ts": rng.choice(ORDERINGS)},
        key=rng.choice([{"id": "string"}, {"id": "string"}, {"id": "long"}, {"id": "int", "realm": "string"}]),
        partitioned=bool(partitions),
        index=index,
        duplicates=not defaults and index == "SIMPLE" and rng.random() < 0.3,
        schema_on_read=seed % 16 == 10,
        metadata=("record",) if index == "RECORD_INDEX" else (),
        options={} if defaults else options(rng, kind, index),
        defaults=defaults,
        partitions=partitions,
    )


def options(rng: Random, kind: str, index: str) -> dict[str, str]:
    drawn = settings.file_options(rng, kind, index)
    if rng.random() < 0.25:
        drawn["hoodie.datasource.write.partitionpath.urlencode"] = "true"
    if index in GLOBAL_INDEXES:
        drawn[GLOBAL_INDEXES[index]] = rng.choice(["false", "false", "true"])
    if index == "RECORD_INDEX":
        drawn |= {
            "hoodie.metadata.enable": "true",
            "hoodie.metadata.record.index.enable": "true",
            "hoodie.metadata.record.index.min.filegroup.count": "1",
            "hoodie.metadata.record.index.max.filegroup.count": "1",
        }
    return drawn
