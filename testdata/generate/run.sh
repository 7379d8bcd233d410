#!/bin/sh
# Regenerates test data. Needs Java 17, Maven and Python 3.11. What it downloads goes under .tools/.
#
#   run.sh [PATTERN...]   the tables in cases/: all, or those whose names match
#   run.sh --hfile        the tables with HFile log blocks, which Spark cannot query
#   run.sh --version5     the version 5 table, which an old Hudi writes
#   run.sh --release RELEASE   the tables of Hudi 0.14 or 0.15, in cases/releases.py
#   run.sh --kryo         delete blocks from the serializers of old releases
#   run.sh --paimon [PATTERN...]   the Paimon tables in paimon/cases/
#   run.sh --orc          ORC files of forms that pyarrow cannot write
#   run.sh --spark4 [PATTERN...]   the Iceberg and Delta tables in spark4/cases/, such as 'delta/*'
#   run.sh --with-spark4 MODULE [ARGUMENT...]   another module that uses spark4/
#   run.sh --with-hudi RELEASE MODULE [ARGUMENT...]   a module that takes the bundle of Hudi 0.14 or 0.15 first
set -eu

here=$(cd "$(dirname "$0")" && pwd)
tools=$(cd "$here/../.." && pwd)/.tools
mkdir -p "$tools"

# jar GROUP ARTIFACT VERSION prints the path of a jar.
jar() {
	if [ ! -f "$tools/$2-$3.jar" ]; then
		(cd "$tools" && mvn -B -q dependency:copy "-Dartifact=$1:$2:$3" "-DoutputDirectory=$tools") >&2 || exit
	fi
	echo "$tools/$2-$3.jar"
}

# interpreter NAME REQUIREMENTS prints the path of the Python of a virtual environment.
interpreter() {
	if ! cmp -s "$here/$2" "$tools/$1/requirements.txt"; then
		python3 -m venv "$tools/$1" && "$tools/$1/bin/pip" install -q -r "$here/$2" >&2 || exit
		cp "$here/$2" "$tools/$1/requirements.txt"
	fi
	echo "$tools/$1/bin/python"
}

# kryo HUDI AVRO writes the samples of one pair of releases.
kryo() {
	path=$(jar org.apache.hudi hudi-common "$1")
	path=$path:$(jar org.apache.avro avro "$2")
	path=$path:$(jar com.esotericsoftware kryo-shaded 4.0.2)
	# The other libraries that these need come with Spark.
	for spark in "$tools"/hudi-venv/lib/*/site-packages/pyspark/jars; do path="$path:$spark/*"; done
	mkdir -p "$here/../kryo"
	java -cp "$path" "$here/KryoDeletes.java" >"$here/../kryo/hudi-$1-avro-$2.txt"
}

# The JVM takes the encoding of file names from the locale, and some partitions have non-ASCII names.
export LC_ALL=C.UTF-8 TZ=UTC SPARK_LOCAL_IP=127.0.0.1

if [ "${1-}" = --spark4 ]; then
	shift
	set -- --with-spark4 spark4 "$@"
fi
if [ "${1-}" = --with-spark4 ]; then
	shift
	python=$(interpreter spark4-venv requirements-spark4.txt)
	PYTHONPATH=$here:$here/../.. PYSPARK_PYTHON=$python exec nice "$python" -m "$@"
fi

if [ "${1-}" = --release ]; then
	set -- --with-hudi "$2" old_releases "$2"
fi
if [ "${1-}" = --with-hudi ]; then
	case $2 in
	0.14)
		python=$(interpreter hudi-0.14-venv requirements-hudi-0.14.txt)
		bundle=$(jar org.apache.hudi hudi-spark3.4-bundle_2.12 0.14.0)
		;;
	0.15)
		python=$(interpreter hudi-venv requirements.txt)
		bundle=$(jar org.apache.hudi hudi-spark3.5-bundle_2.12 0.15.0)
		;;
	*)
		echo "run.sh: --with-hudi takes 0.14 or 0.15" >&2
		exit 2
		;;
	esac
	module=$3
	shift 3
	PYTHONPATH=$here:$here/../.. PYSPARK_PYTHON=$python exec nice "$python" -m "$module" "$bundle" "$@"
fi

python=$(interpreter hudi-venv requirements.txt)
if [ "${1-}" = --paimon ]; then
	shift
	PYTHONPATH=$here exec nice "$python" -m paimon "$@"
fi

bundle=$(jar org.apache.hudi hudi-spark3.5-bundle_2.12 1.2.0)
export PYSPARK_PYTHON="$python"

case ${1-} in
--kryo)
	kryo 0.10.1 1.8.2
	kryo 0.11.1 1.8.2
	kryo 0.11.1 1.10.2
	kryo 0.12.3 1.11.4
	kryo 0.13.1 1.11.4
	;;
--orc)
	for spark in "$tools"/hudi-venv/lib/*/site-packages/pyspark/jars; do path="$spark/*"; done
	exec java -cp "$path" "$here/OrcFiles.java" "$here/../orc"
	;;
--hfile)
	exec nice "$python" "$here/hfile_logs.py" "$bundle"
	;;
--version5)
	old_bundle=$(jar org.apache.hudi hudi-spark3.3-bundle_2.12 0.12.2)
	old_python=$(interpreter hudi-version5-venv requirements-version5.txt)
	PYSPARK_PYTHON=$old_python exec nice "$old_python" "$here/version5.py" "$old_bundle"
	;;
*)
	exec nice "$python" "$here/main.py" --jar "$bundle" "$@"
	;;
esac
