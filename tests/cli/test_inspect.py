"""`bitmill inspect`."""

import json

import pytest

import bitmill
from tests.support.modules import assemble, sample
from tests.support.samples import command, complaint


@pytest.mark.parametrize(
    ("form", "format", "streams"),
    [(None, "bitcode", False), ({"bitcode": True}, "bitcode", True), ({}, "packed", True)],
)
def test_the_summary_accounts_for_every_byte(form, format, streams):
    data = sample("c-22").read_bytes() if form is None else bitmill.pack(sample("c-22"), **form)
    summary = json.loads(command("inspect", "-", "--json", input=data).stdout)
    assert (summary["format"], summary["streams"]) == (format, streams)
    assert summary["producer"].startswith("LLVM22") and summary["triple"].startswith("x86_64")
    assert sum(summary["bytes_by_kind"].values()) == len(data) > 8 * summary["bytes_by_kind"]["other"] > 0
    assert summary["imports"] == ["consume", "report"]
    assert sum(size["instructions"] for size in summary["largest_functions"]) == summary["instructions"]


def test_names_cannot_drive_the_terminal():
    output = command("inspect", "-", input=assemble(r'declare void @"\1B[2J\0A"()')).stdout.decode()
    assert "  \\x1b[2J\\n\n" in output


def test_bad_input_is_one_line():
    assert "HTML" in complaint(command("inspect", "-", input=b"<html></html>"))
