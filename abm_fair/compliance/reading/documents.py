"""The text of a plain, Markdown or PDF file."""

from pathlib import Path
from zipfile import is_zipfile

from abm_fair.errors import InputError
from abm_fair.settings.files import read_text

MOST_PAGES = 2_000


def read_document(path: Path) -> str:
    if is_zipfile(path):
        raise InputError(f"{path} looks like a word processor's file. Save it as text or PDF.")
    return _read_pdf(path) if path.suffix.lower() == ".pdf" and path.is_file() else read_text(path)


def _read_pdf(path: Path) -> str:
    from pypdf import PdfReader
    from pypdf.errors import PyPdfError

    try:
        pages = PdfReader(path).pages
        if len(pages) > MOST_PAGES:
            raise InputError(f"{path} is over the limit of {MOST_PAGES:,} pages. Split it.")
        text = "\n".join(page.extract_text() for page in pages)
    except PyPdfError as error:
        raise InputError(f"Cannot read {path} as a PDF: {error}. Save it as text.") from None
    if not text.strip():
        raise InputError(f"{path} has no text. If it is a scan, run it through OCR first.")
    return text
