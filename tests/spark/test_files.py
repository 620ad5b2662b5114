"""`top_files` gives what one machine gives."""

import gzip
import json
from collections import Counter

import pyarrow as pa
import pyarrow.parquet
import pytest
from support import assert_proved, zipf
from topsketch.spark import top_files

TRACKS = [f"track-{n}" for n in zipf(30_000, 5_000)]


def check(result, keys):
    rows = [row.asDict() for row in result]
    assert_proved(rows, rows[0]["total"], rows[0]["unlisted_max"], Counter(keys))


def test_each_format_in_parts(spark, tmp_path):
    table = "track,n\n" + "".join(f"{track},1\n" for track in TRACKS)
    (tmp_path / "a.csv").write_text(table)
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(table.encode()))
    (tmp_path / "c.jsonl").write_text("\n".join(json.dumps({"track": track}) for track in TRACKS))
    (tmp_path / "d.json").write_text(json.dumps([{"track": track} for track in TRACKS], indent=0))
    pyarrow.parquet.write_table(pa.table({"track": TRACKS}), tmp_path / "e.parquet", 4_000)
    result = top_files(spark, tmp_path, field="track", memory="8KiB", split_size="100KiB")
    check(result.collect(), TRACKS * 5)


def test_line_ends_in_quotes(spark, tmp_path):
    note = '"' + "x,y\n" * 20 + '"'
    rows = "".join(f"{'DE' if at % 2 else 'FR'},{key},{note}\n" for at, key in enumerate(TRACKS))
    (tmp_path / "a.csv").write_text("country,track,note\n" + rows)
    result = top_files(spark, tmp_path / "a.csv", field="track", by="country", split_size=500_001)
    check(result.where("group = 'DE'").collect(), TRACKS[1::2])


def test_faults_are_told(spark, tmp_path):
    (path := tmp_path / "a.csv").write_text("track,ms\na,1\nb,many\n")
    with pytest.warns(UserWarning, match="malformed: 1"):
        assert top_files(spark, path, field="track", weight="ms").first().total == 1
    with pytest.raises(ValueError, match="the columns are track, ms"):
        top_files(spark, path, field="trak")
    with pytest.raises(ValueError, match="every record was skipped"):
        top_files(spark, path, field="ms", weight="track")
    with pytest.raises(ValueError, match="use top"):
        top_files(spark, "hdfs://127.0.0.1/plays")


def test_partition_folders_several_groups_and_periods(spark, tmp_path):
    # In Berlin the second of these is on the next day.
    times = "2026-03-01T10:00:00Z", "2026-03-01T23:30:00Z"
    for country, tracks in ("DE", TRACKS[:9_000]), ("FR", TRACKS[9_000:]):
        rows = "".join(f"{times[at % 2]},a\tb,{track}\n" for at, track in enumerate(tracks))
        (folder := tmp_path / f"country={country}").mkdir()
        (folder / "1.csv").write_text("time,app,track\n" + rows)
    options = {"field": "track", "time": "time", "tz": "Europe/Berlin", "split_size": "300KiB"}
    result = top_files(spark, tmp_path, by=["country", "app"], per="day", **options)
    assert result.columns[:5] == ["start", "end", "country", "app", "rank"]
    day = "start = '2026-03-01 23:00:00Z' and end = '2026-03-02 23:00:00Z'"
    check(result.where(f"{day} and country = 'FR' and app = 'a\tb'").collect(), TRACKS[9_001::2])
    assert result.count() == 40
    nothing = top_files(spark, tmp_path, by="country", per="day", where="app=none", **options)
    assert nothing.dtypes[1:4] == [("end", "timestamp"), ("group", "string"), ("rank", "int")]
    assert nothing.collect() == []
    with pytest.raises(ValueError, match="its own column 'end'"):
        top_files(spark, tmp_path, by=["country", "end"], per="day", **options)
