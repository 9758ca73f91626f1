import bz2
import gzip
import io
import lzma
import tarfile
import tracemalloc
import zipfile
from email.message import EmailMessage
from html import escape

import pytest

from tests.parsers.test_inputs import zipped
from tests.samples import NAME, TWO, log, reports, triage, xunit
from triage_bot.parsers import limits
from triage_bot.parsers.records import ReportError

LOG = log(TWO).encode()


def tarred(members, format=tarfile.PAX_FORMAT):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w", format=format) as archive:
        link = tarfile.TarInfo("latest")
        link.type, link.linkname = tarfile.SYMTYPE, "/etc/passwd"
        archive.addfile(link)
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def zipped_with(method, content):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        archive.writestr("lit.log", content)
        archive.writestr("empty", b"")
    return data.getvalue()


def mail(text, *, html=None, attached=None, **encoding):
    message = EmailMessage()
    message["From"], message["Subject"] = "ci@example.invalid", "test results"
    message.set_content(text, **encoding)
    if html:
        message.add_alternative(html, subtype="html")
    if attached:
        message.add_attachment(attached, "application", "gzip", filename="lit.log.gz")
    return message.as_bytes()


def mbox(*mails):
    return b"\n".join(b"From ci@example.invalid Sat Jan  3 01:05:34 2026\n" + m for m in mails)


PACKED = {
    "xz": lzma.compress(LOG),
    "two xz streams": lzma.compress(LOG[:500]) + lzma.compress(LOG[500:]),
    "lzma": lzma.compress(LOG, lzma.FORMAT_ALONE),
    "bz2": bz2.compress(LOG),
    "tar": tarred({"notes": b"Look on Monday.", "a/results.xml": xunit(TWO).encode()}),
    "gnu tar.xz": lzma.compress(tarred({"a" * 200: LOG}, tarfile.GNU_FORMAT)),
    "tar.bz2 in a zip": zipped({"logs.tar.bz2": bz2.compress(tarred({"lit.log": LOG}))}),
    "zip of bz2": zipped_with(zipfile.ZIP_BZIP2, LOG),
    "zip of lzma": zipped_with(zipfile.ZIP_LZMA, LOG),
    "quoted-printable": mail(log(TWO), cte="quoted-printable"),
    "crlf": mail(log(TWO), cte="quoted-printable").replace(b"\n", b"\r\n"),
    "cr": mail(log(TWO), cte="quoted-printable").replace(b"\n", b"\r"),
    "padded": mail(log(TWO), cte="quoted-printable")
    .replace(b"=\n", b"=  \n")
    .replace(b"able\n", b"able \n"),
    "base64 in utf-16": mail(log(TWO), cte="base64", charset="utf-16"),
    "alternatives": mail(log(TWO), html=f"<pre>{escape(log(TWO))}</pre>"),
    "html": mail("".join(f"<div>{escape(t)}</div>" for t in log(TWO).split("\n")), subtype="html"),
    "flowed": mail(log(TWO).replace(" | /", " \n| /"), cte="8bit", params={"format": "flowed"}),
    "attachment": mail("See the log.", attached=gzip.compress(LOG)),
    "mbox": mbox(mail("Is it red?"), mail(log(TWO), cte="base64"), mail("Thanks.")),
    "mbox.gz with a reply": gzip.compress(
        mbox(mail(log(TWO)), mail("> " + log(TWO).replace("\n", "\n> "), cte="quoted-printable"))
    ),
}


@pytest.mark.parametrize("how", PACKED)
def test_packing_changes_nothing(how):
    assert triage(PACKED[how]) == triage(LOG)


def test_a_members_name_gives_its_platform():
    data = tarred({"windows/a.xml": xunit({NAME: ""}).encode(), "linux-arm64.log": LOG})
    assert [report.platform for report in reports(data)] == ["Windows", "Linux AArch64"]


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zips_member_is_unpacked_in_small_steps(method, monkeypatch):
    monkeypatch.setattr(limits, "RATIO_FLOOR", limits.MIB)
    data = zipped_with(method, b"\0" * 24 * limits.MIB)
    tracemalloc.start()
    try:
        with pytest.raises(ReportError, match="times its packed size"):
            reports(data)
        assert tracemalloc.get_traced_memory()[1] < 20 * limits.MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("cause", "content"),
    [("zstd", b"\x28\xb5\x2f\xfd"), ("DTD", b"<?xml version='1.0'?><!DOCTYPE plist><plist/>")],
)
def test_an_unreadable_file_beside_results_is_passed_over_with_a_warning(cause, content, caplog):
    assert triage(tarred({"other\x1b": content, "notes": b"Hello", "lit.log": LOG})) == triage(LOG)
    (warning,) = caplog.messages
    assert "other" in warning and cause in warning and warning.isprintable()


HUGE_DICTIONARY = b"\x5d\0\0\0\x60" + lzma.compress(LOG, lzma.FORMAT_ALONE)[5:]
BAD = {
    "packed with zstd": lambda: b"\x28\xb5\x2f\xfd" + LOG,
    "packed with 7-Zip": lambda: b"7z\xbc\xaf\x27\x1c\0\4",
    "lit.log.lz4: it is packed with lz4": lambda: tarred({"lit.log.lz4": b"\x04\x22\x4d\x18"}),
    "damaged .it ends before": lambda: PACKED["xz"][:-40],
    "damaged .Invalid data": lambda: PACKED["bz2"][:20] + b"\0" * 999,
    "damaged .unexpected end": lambda: PACKED["tar"][:3000],
    "damaged .CRC check": lambda: gzip.compress(PACKED["tar"] + b"\0" * 999_999)[:-8] + b"\0" * 8,
    "Memory usage limit": lambda: HUGE_DICTIONARY,
    "unknown charset 'elvish'": lambda: mail("a").replace(b"utf-8", b"elvish"),
    "its unpacked size is past": lambda: bz2.compress(b"\0" * limits.MIB) * 40,
    "200 times its packed size": lambda: lzma.compress(b"\n" * limits.MIB) * 40,
    "the nesting of archives": lambda: tarred({"": tarred({"": tarred({"": tarred({"": LOG})})})}),
    "the number of files": lambda: mbox(*[b"A: b\n"] * (limits.MAX_MEMBERS + 1)),
    "the size of the mail": lambda: mail("a") + b"a" * limits.MAX_MAIL_BYTES,
}


@pytest.mark.parametrize("cause", BAD)
def test_what_cannot_be_read_is_named(cause):
    with pytest.raises(ReportError, match=f"^saved.*{cause}"):
        reports(BAD[cause](), name="saved")
