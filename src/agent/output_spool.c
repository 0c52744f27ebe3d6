#include "agent/output_spool.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fs.h"

/* Memory is written to the file once it holds this much. */
#define SPILL_BYTES MIB

/* The spool leaves this much disk space free for the task. */
#define DISK_RESERVE_BYTES (64 * MIB)

struct header {
    int64_t offset;
    int64_t written_ms;
    uint32_t len;
    enum stream stream;
};

struct spool spool_new(const char *folder)
{
    return (struct spool){ .folder = folder, .fd = -1 };
}

int64_t spool_end(const struct spool *spool)
{
    return spool->in_memory + (int64_t)spool->memory.len;
}

bool spool_is_full(const struct spool *spool)
{
    return spool->folder && spool->memory.len >= SPOOL_MEMORY_BYTES;
}

static bool open_file(struct spool *spool)
{
    AUTO_FREE char *path = xasprintf("%s/spool-XXXXXX", spool->folder);
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) < 0)
        return false;
    spool->fd = mkostemp(path, O_CLOEXEC);
    if (spool->fd < 0)
        return false;
    unlink(path);
    spool->file_bytes = (int64_t)MIN(limit.rlim_cur, (rlim_t)SPOOL_FILE_BYTES);
    spool->file_origin = spool->in_memory;
    return true;
}

static bool copy_with_file(const struct spool *spool, int64_t position, char *data, size_t len,
                           bool writing)
{
    while (len > 0) {
        int64_t at = (position - spool->file_origin) % spool->file_bytes;
        size_t most = MIN(len, (size_t)(spool->file_bytes - at));
        ssize_t done =
            writing ? pwrite(spool->fd, data, most, at) : pread(spool->fd, data, most, at);
        if (done <= 0)
            return false;
        position += done;
        data += done;
        len -= (size_t)done;
    }
    return true;
}

static void spill(struct spool *spool)
{
    struct buf *memory = &spool->memory;
    struct statvfs disk;
    if (memory->len < SPILL_BYTES || statvfs(spool->folder, &disk) < 0 ||
        disk.f_bavail * disk.f_frsize < memory->len + DISK_RESERVE_BYTES ||
        (spool->fd < 0 && !open_file(spool)) ||
        spool_end(spool) - spool->first > spool->file_bytes ||
        !copy_with_file(spool, spool->in_memory, memory->data, memory->len, true))
        return;
    spool->in_memory = spool_end(spool);
    buf_set_len(memory, 0);
}

static void discard_before(struct spool *spool, int64_t position)
{
    spool->first = position;
    spool->unsent = MAX(spool->unsent, position);
    if (position < spool->in_memory)
        return;
    buf_drop(&spool->memory, (size_t)(position - spool->in_memory));
    spool->in_memory = position;
    fd_close(&spool->fd);
}

/* Returns NULL if the file cannot be read. */
static const char *read_at(struct spool *spool, int64_t position, size_t len)
{
    if (position >= spool->in_memory)
        return buf_str(&spool->memory) + (position - spool->in_memory);
    char *room = buf_reserve(&spool->chunk, len);
    return copy_with_file(spool, position, room, len, false) ? room : NULL;
}

/* Returns false at the end, or if the file cannot be read. */
static bool read_header(struct spool *spool, int64_t position, struct header *header)
{
    const char *bytes =
        position < spool_end(spool) ? read_at(spool, position, sizeof(*header)) : NULL;
    if (bytes)
        memcpy(header, bytes, sizeof(*header));
    return bytes != NULL;
}

static int64_t chunk_bytes(const struct header *header)
{
    return (int64_t)sizeof(*header) + header->len;
}

/* Drops a quarter at a time, because each drop moves the rest. */
static void drop_oldest(struct spool *spool)
{
    int64_t position = spool->first;
    struct header header;
    while (spool_end(spool) - position > SPOOL_MEMORY_BYTES / 4 * 3 &&
           read_header(spool, position, &header))
        position += chunk_bytes(&header);
    discard_before(spool, position);
}

void spool_add(struct spool *spool, enum stream stream, struct bytes data, int64_t written_ms)
{
    struct header header = { spool->offsets[stream], written_ms, (uint32_t)data.len, stream };
    buf_add(&spool->memory, &header, sizeof(header));
    buf_add(&spool->memory, data.data, data.len);
    spool->offsets[stream] += (int64_t)data.len;
    if (spool->folder)
        spill(spool);
    else if (spool->memory.len > SPOOL_MEMORY_BYTES)
        drop_oldest(spool);
}

bool spool_next(struct spool *spool, struct output *output)
{
    while (spool->unsent < spool_end(spool)) {
        struct header header;
        const char *data = read_header(spool, spool->unsent, &header)
                               ? read_at(spool, spool->unsent + (int64_t)sizeof(header), header.len)
                               : NULL;
        if (!data) {
            /* The coordinator sees the gap in the offsets. */
            discard_before(spool, spool->in_memory);
            continue;
        }
        output->stream = header.stream;
        output->offset = header.offset;
        output->written_ms = header.written_ms;
        output->data = (struct bytes){ data, header.len };
        spool->unsent += chunk_bytes(&header);
        return true;
    }
    return false;
}

void spool_rewind(struct spool *spool)
{
    spool->unsent = spool->first;
}

void spool_release(struct spool *spool, const int64_t offsets[STREAM_COUNT])
{
    int64_t position = spool->first;
    struct header header;
    while (read_header(spool, position, &header) &&
           header.offset + header.len <= offsets[header.stream])
        position += chunk_bytes(&header);
    discard_before(spool, position);
    if (spool->folder)
        spill(spool);
}

void spool_free(struct spool *spool)
{
    fd_close(&spool->fd);
    buf_free(&spool->memory);
    buf_free(&spool->chunk);
}
