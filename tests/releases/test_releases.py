"""Run folders that released versions wrote resume and append, with the physics that they began with."""

import csv
import json
import re
import shutil
import tarfile
from pathlib import Path

from program import ProgramTest

ARCHIVES = sorted(Path(__file__).resolve().parent.glob("*.tar.xz"))
# Sixty steps in single precision part two programs by less than this, and other physics parts them by more.
SLACK = {"pressure": 3, "pressure_xx": 8, "pressure_yy": 8, "pressure_zz": 8, "temperature": 0.5, "volume": 1e-3}


def rows_of(path):
    with open(path, newline="") as lines:
        return list(csv.DictReader(lines))


def splittings_in(folder):
    return [re.findall(r"\w+ splitting", file.read_text()) for file in sorted(folder.rglob("run.json"))]


class Releases(ProgramTest):
    def assert_tables_agree(self, ours, theirs):
        found, expected = rows_of(ours), rows_of(theirs)
        self.assertEqual([list(row) for row in found], [list(row) for row in expected])
        for row, right in zip(found, expected):
            for name, value in right.items():
                slack = SLACK.get(name, 1e-3 if name.startswith(("coordinate", "reference", "box", "time")) else 0.5)
                self.assertAlmostEqual(float(row[name]), float(value), delta=slack, msg=f"{name}, step {row['step']}")

    def assert_resumes(self, case):
        self.folder = case
        frames = {file: file.read_bytes() for file in (case / "out").glob("t.*")}
        splittings = splittings_in(case / "out")
        words = json.loads((case / "command.json").read_text())
        for steps in (70, 100):  # the second resume reads what this version has written
            self.call(*words, "--output=out", "--resume", f"--steps={steps}")
        self.assertEqual(list((case / "out").rglob("old1.*")), [])
        self.assertEqual(splittings_in(case / "out"), splittings)
        for table in (case / "continued").rglob("*.csv"):
            self.assert_tables_agree(case / "out" / table.relative_to(case / "continued"), table)
        for file, before in frames.items():
            self.assertTrue(file.read_bytes().startswith(before), file.name)
            self.assertGreater(file.stat().st_size, 2 * len(before), file.name)

    def test_each_stored_folder_goes_on_as_its_version_did(self):
        scratch = self.folder
        self.assertGreaterEqual(len(ARCHIVES), 2)
        for archive in ARCHIVES:
            with tarfile.open(archive) as tar:
                cases = sorted({name.split("/")[0] for name in tar.getnames()})
            shutil.unpack_archive(archive, scratch / archive.name)
            for case in cases:
                with self.subTest(archive=archive.name, case=case):
                    self.assert_resumes(scratch / archive.name / case)
