"""Members of zip files, which DOCX and XLSX files also are. Nothing is unpacked to disk, so no name leads anywhere."""

import copy
import zipfile
import zlib

# What a damaged, encrypted or unusual zip file raises. NotImplementedError is a RuntimeError.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Takes no more memory than the member's declared size, which the caller has checked."""
    # zipfile puts no bound on what the other methods give for one read.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(f"{member.filename} is not compressed with Deflate, the usual method")
    longer = copy.copy(member)
    longer.file_size += 1
    with archive.open(longer) as file:
        data = file.read(longer.file_size)
    if len(data) != member.file_size:
        raise zipfile.BadZipFile(f"{member.filename} does not have the size that it declares")
    return data
