"""Attached PDF, Word and OpenDocument files are read within limits, and Poppler in a sandbox."""

import base64
import io
import os
import signal
import socket
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from server import Server, wait_until
from support import DATA_DIRECTORY, HAM, require_programs, split_verdict, write_file

pytestmark = require_programs("pdftotext", "pdfinfo")

URL = "https://billing.example.com/cancel"


def make_page_content(text):
    return zlib.compress(f"BT /F1 12 Tf 20 720 Td ({text}) Tj ET".encode())


def make_pdf(contents, page_count=None, trailer=""):
    """Returns a PDF with a link on each page. The pages cycle through the deflated `contents`."""
    page_count = page_count or len(contents)
    first_page_number = 5 + len(contents)
    kids = " ".join(f"{first_page_number + index} 0 R" for index in range(page_count))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {page_count} >>".encode(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        f"<< /Type /Annot /Subtype /Link /Rect [0 0 9 9] /A << /S /URI /URI ({URL}) >> >>".encode(),
    ]
    for content in contents:
        header = f"<< /Length {len(content)} /Filter /FlateDecode >>\nstream\n"
        objects.append(header.encode() + content + b"\nendstream")
    for index in range(page_count):
        objects.append(
            b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Annots [4 0 R] /Resources "
            b"<< /Font << /F1 3 0 R >> >> /Contents %d 0 R >>" % (5 + index % len(contents))
        )
    pdf, table = bytearray(b"%PDF-1.4\n"), "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(pdf):010} 00000 n \n"
        pdf += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    ending = f"trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\nstartxref\n{len(pdf)}\n%%EOF\n"
    return bytes(pdf) + f"xref\n0 {size}\n{table}{ending}".encode()


def make_text_pdf(*page_texts, **options):
    return make_pdf([make_page_content(text) for text in page_texts], **options)


def make_inflating_pdf(unit=b" "):
    """Returns a PDF whose page inflates to 2 GiB of `unit`."""
    compressor = zlib.compressobj()
    chunk = unit * (2**20 // len(unit))
    first, repeated = (
        compressor.compress(chunk) + compressor.flush(zlib.Z_FULL_FLUSH) for _ in range(2)
    )
    return make_pdf([first + repeated * 2047])


def make_encrypted_pdf():
    key = "<" + "ab" * 32 + ">"
    dictionary = f"<< /Filter /Standard /V 1 /R 2 /P -4 /O {key} /U {key} >>"
    return make_text_pdf("secret", trailer=f"/Encrypt {dictionary} /ID [<01> <01>]")


def make_zip(entries, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_docx(body, compression=zipfile.ZIP_DEFLATED):
    relationship = f'<Relationship Id="rId1" Type="http://x/hyperlink" Target="{URL}"/>'
    entries = {
        "[Content_Types].xml": "<Types/>",
        "word/_rels/document.xml.rels": f"<Relationships>{relationship}</Relationships>",
        "word/document.xml": f'<?xml version="1.0"?><w:document>{body}</w:document>',
    }
    return make_zip(entries, compression)


def attach_files(*files, text="See attached."):
    """Returns a message whose attachments have neither a specific type nor a name."""
    header = "From: a@example.net\nSubject: File\nContent-Type: multipart/mixed; boundary=b\n"
    part_header = b"--b\nContent-Type: application/octet-stream\nContent-Transfer-Encoding: base64"
    parts = b"".join(part_header + b"\n\n" + base64.encodebytes(file) for file in files)
    return f"{header}\n--b\n\n{text}\n".encode() + parts + b"--b--\n"


def explain_message(chaff, message, group=None, **options):
    """Returns the texts of the features in `group` or in all groups, and the exceeded limits."""
    result = chaff.run_json("explain", write_file(chaff.home / "mail.eml", message), **options)
    features = [feature for feature in result["features"] if group in (None, feature["group"])]
    return {feature["text"] for feature in features}, result.get("limits", [])


def install_mock_poppler(chaff, directory, script):
    """Replaces pdftotext with the Perl `script`, and pdfinfo with a program that only exits."""
    write_file(directory / "bin/pdfinfo", "#!/bin/sh\n").chmod(0o755)
    write_file(directory / "bin/pdftotext", f"#!/usr/bin/perl\n{script}\n").chmod(0o755)
    (directory / "bin").chmod(0o755)
    chaff.env["PATH"] = str(directory / "bin")


def test_text_and_link_of_pdf_only_message_are_read(sample_trained_chaff):
    message = (DATA_DIRECTORY / "documents/attachment-pdf-only.eml").read_bytes()
    texts, limits = explain_message(sample_trained_chaff, message)
    assert {
        "antivirus",
        "subscription",
        "renewed",
        "refund",
        "billing.example.com",
    } <= texts
    assert not {"endobj", "flatedecode", "helvetica"} & texts
    assert limits == []


@pytest.mark.parametrize("page_count", [4, 10_000])
def test_only_first_three_pages_are_read(sample_trained_chaff, page_count):
    pdf = make_text_pdf("alpha", "bravo", "charlie", "delta", page_count=page_count)
    texts, limits = explain_message(sample_trained_chaff, attach_files(pdf))
    assert "delta" not in texts
    # A slow machine may reach the timeout while Poppler reads the page tree.
    assert {"alpha", "charlie"} <= texts or (page_count > 4 and limits == ["document"])


def test_pdf_is_not_read_if_body_has_enough_text(sample_trained_chaff):
    pdf = make_text_pdf("refund")
    assert "refund" in explain_message(sample_trained_chaff, attach_files(pdf, text=" " * 5000))[0]
    sample_trained_chaff.env["PATH"] = "/nonexistent"
    assert explain_message(sample_trained_chaff, attach_files(pdf, text="word " * 300))[1] == []


def test_padding_does_not_hide_a_pdf(chaff):
    encoded = base64.encodebytes(make_text_pdf("refund"))
    message = (
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\n"
        + "\u200b\u00a0".encode() * 1000
        + b"\n--b\nContent-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n"
        + b"\n" * 5000
        + encoded
        + b"--b--\n"
    )
    assert b"body\trefund" in chaff("tokens", stdin=message).stdout


def test_a_decoy_entry_does_not_hide_a_word_document(chaff):
    entries = {
        f"word/document{suffix}.xml": f"<w:document><w:r><w:t>{word}</w:t></w:r></w:document>"
        for suffix, word in (("0", "decoy"), ("", "refund"))
    }
    assert b"body\trefund" in chaff("tokens", stdin=attach_files(make_zip(entries))).stdout


def test_missing_poppler_is_reported_only_for_pdf(sample_trained_chaff):
    chaff, message = sample_trained_chaff, attach_files(make_text_pdf("refund"))
    chaff.env["PATH"] = "/nonexistent"
    field, output = split_verdict(chaff("filter", stdin=message).stdout)
    assert "limit=poppler" in field and output == message
    assert b"poppler-utils" in chaff("scan", write_file(chaff.home / "pdf.eml", message)).stderr
    assert explain_message(chaff, attach_files(b"GIF89a", make_zip({"a.txt": "a"})))[1] == []


def test_digest_does_not_depend_on_poppler(chaff):
    path = write_file(chaff.home / "mail.eml", attach_files(make_text_pdf("refund")))
    chaff("train", "--spam", path)
    chaff.env["PATH"] = "/nonexistent"
    chaff("train", "--spam", path)
    assert chaff.get_message_counts() == (1, 0)


@pytest.mark.parametrize(
    "make_files",
    [
        pytest.param(lambda: [make_text_pdf("refund")[:200]], id="truncated"),
        pytest.param(lambda: [make_encrypted_pdf()], id="encrypted"),
        pytest.param(lambda: [make_inflating_pdf()], id="inflating"),
        pytest.param(lambda: [make_inflating_pdf(b"q ")], id="memory"),
        pytest.param(lambda: [make_text_pdf("refund")] * 500, id="count"),
        pytest.param(lambda: [make_text_pdf("refund") + b" " * 19_000_000], id="size"),
        pytest.param(lambda: [make_docx("<w:t>refund</w:t>")[:-30]], id="truncated-docx"),
        pytest.param(lambda: [make_docx("<w:p/>" * 2_000_000)], id="inflating-docx"),
    ],
)
def test_unreadable_document_is_reported_and_body_is_classified(sample_trained_chaff, make_files):
    texts, limits = explain_message(sample_trained_chaff, attach_files(*make_files()))
    assert "attached" in texts and limits == ["document"]


def test_pdf_is_read_if_sigchld_is_ignored(sample_trained_chaff):
    # LeakSanitizer waits for a child process of its own, which needs SIGCHLD.
    sample_trained_chaff.env["ASAN_OPTIONS"] = "detect_leaks=0"
    texts, limits = explain_message(
        sample_trained_chaff,
        attach_files(make_text_pdf("refund")),
        preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN),
    )
    assert "refund" in texts and limits == []


def test_pdfs_are_read_on_several_threads(sample_trained_chaff):
    paths = [
        write_file(
            sample_trained_chaff.home / f"{index}.eml",
            attach_files(make_text_pdf(index)),
        )
        for index in range(40)
    ]
    results = sample_trained_chaff.run_json_lines("scan", "--jobs", 3, *paths)
    assert [result.get("limits") for result in results] == [None] * len(paths)


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED])
def test_word_text_and_links_are_read(sample_trained_chaff, compression):
    body = (
        "<w:p><w:r><w:t>anti</w:t></w:r>\n<w:r><w:t>virus caf&#233;</w:t></w:r></w:p>"
        '<w:p><w:hyperlink r:id="rId1"><w:r><w:t>refund</w:t></w:r></w:hyperlink></w:p>'
        "<w:p><w:r><w:rPr><w:vanish/></w:rPr><w:t>padding</w:t></w:r></w:p>"
        "<w:p><w:r><w:delText>deleted</w:delText></w:r></w:p>"
        '<w:r><w:instrText>HYPERLINK "https://fie</w:instrText></w:r>'
        '<w:r><w:instrText>ld.example.org/"</w:instrText><w:fldChar/></w:r>'
    )
    message = attach_files(make_docx(body, compression))
    texts, limits = explain_message(sample_trained_chaff, message)
    assert {
        "antivirus",
        "café",
        "refund",
        "billing.example.com",
        "field.example.org",
    } <= texts
    assert "deleted" not in texts and limits == []
    assert "padding" in explain_message(sample_trained_chaff, message, "hidden")[0]


def test_open_document_text_and_links_are_read(sample_trained_chaff):
    content = (
        "<office:text><text:h>Your<text:s/>anti<text:span>virus</text:span></text:h>"
        f'<text:p><text:a xlink:href="{URL}">refund</text:a></text:p></office:text>'
    )
    entries = {
        "mimetype": "application/vnd.oasis.opendocument.text",
        "content.xml": content,
    }
    message = attach_files(make_zip(entries, zipfile.ZIP_STORED))
    texts, limits = explain_message(sample_trained_chaff, message)
    assert {
        "your",
        "antivirus",
        "refund",
        "billing.example.com",
    } <= texts and limits == []


def test_child_process_is_restricted(sample_trained_chaff, world_readable_directory):
    chaff, output_path = sample_trained_chaff, world_readable_directory / "output"
    world_readable_directory.chmod(0o777)
    with socket.create_server(("127.0.0.1", 0)) as listener, open(os.devnull) as inherited_file:
        script = f"""use Socket;
            $address = sockaddr_in({listener.getsockname()[1]}, INADDR_LOOPBACK);
            print "noenvironment " unless %ENV;
            print "noroot " if $< && $>;
            print "nodescriptor " unless -e "/proc/self/fd/{inherited_file.fileno()}";
            print "nowrite " unless open(F, ">", "{output_path}");
            print "nonetwork " unless socket(S, AF_INET, SOCK_STREAM, 0) && connect(S, $address);
            print "\\f";"""
        install_mock_poppler(chaff, world_readable_directory, script)
        message = attach_files(make_text_pdf("refund"))
        texts, _ = explain_message(chaff, message, pass_fds=[inherited_file.fileno()])
    assert {"noenvironment", "noroot", "nodescriptor", "nowrite", "nonetwork"} <= texts
    assert not output_path.exists()


@pytest.mark.parametrize(
    "script", ["sleep 1000", "print 'word ' while 1"], ids=["timeout", "output"]
)
def test_child_process_is_killed_at_limit(sample_trained_chaff, world_readable_directory, script):
    install_mock_poppler(sample_trained_chaff, world_readable_directory, script)
    texts, limits = explain_message(sample_trained_chaff, attach_files(make_text_pdf("refund")))
    assert "attached" in texts and limits == ["document"]


def list_child_processes(process_id):
    child_ids = []
    for entry in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{entry}/stat") as file:
                if int(file.read().rpartition(")")[2].split()[1]) == process_id:
                    child_ids.append(entry)
        except OSError:
            continue
    return child_ids


def test_slow_pdf_does_not_occupy_server_thread(sample_trained_chaff, world_readable_directory):
    """With --jobs 1, messages above 4 MiB share one thread, yet two children run concurrently."""
    chaff = sample_trained_chaff
    install_mock_poppler(chaff, world_readable_directory, "sleep 1000")
    with Server(chaff, "--jobs", 1) as server, ThreadPoolExecutor(4) as pool:
        requests = [
            pool.submit(server.check_message, attach_files(make_text_pdf(index), bytes(4 << 20)))
            for index in range(4)
        ]
        wait_until(lambda: len(list_child_processes(server.process.pid)) >= 2)
        assert "verdict" in server.check_message(HAM)
        assert all("verdict" in request.result() for request in requests)
        assert list_child_processes(server.process.pid) == []
    assert server.log_path.read_text().count("limit=document") == len(requests)
