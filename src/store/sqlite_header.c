#include "store/sqlite_header.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"

#define MAGIC "SQLite format 3"
#define HEADER_BYTES 100
#define PAGE_SIZE_OFFSET 16
#define PAGE_COUNT_OFFSET 28
#define USER_VERSION_OFFSET 60

static int64_t big_endian(const unsigned char *bytes, size_t len)
{
    int64_t value = 0;
    for (size_t i = 0; i < len; i++)
        value = value << 8 | bytes[i];
    return value;
}

int sqlite_header_read(const char *path, struct sqlite_header *out, struct error *err)
{
    unsigned char bytes[HEADER_BYTES];
    struct stat info;
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : read(fd, bytes, sizeof(bytes));
    if (got < 0 || fstat(fd, &info) < 0)
        return error_errno(err, errno, "open %s", path);
    *out = (struct sqlite_header){ .file_bytes = info.st_size };
    if (got < HEADER_BYTES || memcmp(bytes, MAGIC, sizeof(MAGIC)) != 0)
        return 0;
    out->is_sqlite = true;
    out->stated_bytes =
        big_endian(bytes + PAGE_SIZE_OFFSET, 2) * big_endian(bytes + PAGE_COUNT_OFFSET, 4);
    out->format = big_endian(bytes + USER_VERSION_OFFSET, 4);
    return 0;
}
