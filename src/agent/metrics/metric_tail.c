#include "agent/metrics/metric_tail.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/glob.h"

#define BLOCK_BYTES (64 * KIB)
#define SAMPLE_BYTES KIB
#define STEP_QUIET_MS 400

/* Where the rows of one read go. `sink.take` is NULL if they are only to be noted. */
struct delivery {
    struct metric_tail *follower;
    struct line_sink sink;
};

static int open_regular(const struct append_watch *appends, const char *path, struct stat *info)
{
    AUTO_FD int fd = append_watch_open(appends, path);
    if (fd < 0 && errno == ELOOP)
        fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && fstat(fd, info) == 0 && S_ISREG(info->st_mode) ? fd_steal(&fd) : -1;
}

int metric_tail_open(const struct metric_tail *follower, struct stat *info)
{
    return open_regular(follower->appends, follower->path, info);
}

bool metric_tail_sees_same(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static void read_at(int fd, off_t offset, size_t len, struct buf *out)
{
    buf_set_len(out, 0);
    ssize_t got = pread(fd, buf_reserve(out, len), len, offset);
    buf_set_len(out, (size_t)MAX(got, 0));
}

static bool still_holds(int fd, off_t offset, const struct buf *sample)
{
    AUTO(buf_free) struct buf now = { 0 };
    read_at(fd, offset, sample->len, &now);
    return now.len == sample->len && memcmp(buf_str(&now), buf_str(sample), now.len) == 0;
}

static void take_samples(struct metric_tail *follower, int fd)
{
    off_t len = MIN(follower->rows.offset, SAMPLE_BYTES);
    read_at(fd, 0, (size_t)len, &follower->head);
    read_at(fd, follower->rows.offset - (off_t)len, (size_t)len, &follower->tail);
}

static bool was_rewritten(const struct metric_tail *follower, int fd, const struct stat *info)
{
    if (follower->rows.offset == 0 || follower->as == FOLLOW_LINES)
        return false;
    if (!follower->changed_ms && preexisting_files_is_new(follower->old_files, info))
        return true;
    bool has_new_time =
        info->st_size == follower->seen.st_size && !metric_tail_sees_same(info, &follower->seen);
    return info->st_ino != follower->seen.st_ino || has_new_time ||
           !still_holds(fd, 0, &follower->head) ||
           !still_holds(fd, follower->rows.offset - (off_t)follower->tail.len, &follower->tail);
}

static void add_to_hash(void *context, struct span name, struct span value)
{
    *(uint64_t *)context += seen_rows_hash(name, value);
}

static void deliver(void *context, struct span row)
{
    const struct delivery *delivery = context;
    struct metric_tail *follower = delivery->follower;
    if (follower->as == FOLLOW_ROWS) {
        uint64_t hash = 0;
        file_rows_split(&follower->rows, row, (struct cell_sink){ add_to_hash, &hash });
        if (seen_rows_add(&follower->repeats, hash ? hash : seen_rows_hash(row, row)))
            return;
    }
    if (delivery->sink.take)
        delivery->sink.take(delivery->sink.context, row);
}

static void read_bytes(struct metric_tail *follower, int fd, off_t size, struct line_sink sink)
{
    AUTO(buf_free) struct buf block = { 0 };
    for (off_t *offset = &follower->rows.offset; *offset < size; *offset += (off_t)block.len) {
        read_at(fd, *offset, (size_t)MIN(size - *offset, BLOCK_BYTES), &block);
        if (block.len == 0)
            return;
        sink.take(sink.context, span_of_buf(&block));
    }
}

static void note_rows(struct metric_tail *follower, int fd, off_t size)
{
    struct line_sink nowhere = { deliver, &(struct delivery){ .follower = follower } };
    file_rows_read(&follower->rows, fd, MIN(size, FILE_ROWS_MAX_DOCUMENT), false, nowhere);
    tfevents_flush(&follower->rows.events, nowhere);
}

/* A document's scalars are a row that changes as its curves grow. */
static bool has_only_gained_rows(const struct metric_tail *follower, int fd, off_t size)
{
    AUTO(metric_tail_free)
    struct metric_tail *trial = metric_tail_new(follower->path, follower->as, NULL);
    size_t count = follower->repeats.row_count;
    for (size_t i = 0; i < count; i++)
        seen_rows_add(&trial->repeats, follower->repeats.rows[i]);
    seen_rows_restart(&trial->repeats);
    note_rows(trial, fd, size);
    return trial->repeats.row_count > count &&
           seen_rows_count_missing(&trial->repeats) <= (follower->rows.was_document ? 1 : 0);
}

static void start_again(struct metric_tail *follower, int fd, off_t size, struct line_sink sink)
{
    if (follower->as == FOLLOW_BYTES)
        sink.take(sink.context, span_of("\f"));
    tfevents_flush(&follower->rows.events,
                   (struct line_sink){ deliver, &(struct delivery){ follower, sink } });
    if (follower->changed_ms || (follower->is_restored && has_only_gained_rows(follower, fd, size)))
        seen_rows_restart(&follower->repeats);
    else
        seen_rows_free(&follower->repeats);
    file_rows_free(&follower->rows);
}

struct metric_tail *metric_tail_new(const char *path, enum follow_as as,
                                    const struct append_watch *appends)
{
    static const char *const lines[] = { "*.jsonl", "*.ndjson", "*.log", "*log*.txt" };
    struct metric_tail *follower = xmalloc(sizeof(*follower));
    *follower = (struct metric_tail){
        .path = xstrdup(path),
        .as = as,
        .appends = appends,
        .rows = { .format = as == FOLLOW_LINES ? FILE_ROWS_LINES : FILE_ROWS_UNKNOWN,
                  .may_be_document = !glob_match_name(lines, ARRAY_LEN(lines), path) },
    };
    return follower;
}

static void skip_as_in(struct metric_tail *follower, const char *path)
{
    AUTO_FD int fd = open_regular(follower->appends, path, &follower->seen);
    if (fd < 0)
        return;
    if (follower->as == FOLLOW_ROWS)
        note_rows(follower, fd, follower->seen.st_size);
    if (follower->as != FOLLOW_ROWS || follower->rows.format != FILE_ROWS_UNKNOWN)
        follower->rows.offset = follower->seen.st_size;
    take_samples(follower, fd);
}

void metric_tail_skip(struct metric_tail *follower, bool is_restored)
{
    skip_as_in(follower, follower->path);
    follower->is_restored = is_restored;
}

void metric_tail_skip_copy(struct metric_tail *follower, const char *original, ino_t inode)
{
    skip_as_in(follower, original);
    follower->seen.st_ino = inode;
}

static void read_news(struct metric_tail *follower, enum follow_time time, struct line_sink sink)
{
    struct stat info;
    AUTO_FD int fd = metric_tail_open(follower, &info);
    if (fd < 0)
        return;
    if (was_rewritten(follower, fd, &info))
        start_again(follower, fd, info.st_size, sink);
    if (follower->as == FOLLOW_BYTES)
        read_bytes(follower, fd, info.st_size, sink);
    else
        file_rows_read(&follower->rows, fd, info.st_size, time == FOLLOW_EXITED,
                       (struct line_sink){ deliver, &(struct delivery){ follower, sink } });
    follower->seen = info;
    follower->changed_ms = clock_steady_ms();
    take_samples(follower, fd);
}

static bool is_step_over(const struct metric_tail *follower, enum follow_time time)
{
    if (time >= FOLLOW_KILLED)
        return true;
    if (tfevents_await_epoch(&follower->rows.events))
        return false;
    return time == FOLLOW_COMMIT || (follower->rows.offset == follower->seen.st_size &&
                                     clock_steady_ms() - follower->changed_ms >= STEP_QUIET_MS);
}

void metric_tail_poll(struct metric_tail *follower, enum follow_time time, struct line_sink sink)
{
    /* A file's time moves in ticks, so the last look does not trust it. */
    struct stat info;
    if (stat(follower->path, &info) == 0 && (!metric_tail_sees_same(&info, &follower->seen) ||
                                             (time >= FOLLOW_KILLED && follower->changed_ms)))
        read_news(follower, time, sink);
    if (is_step_over(follower, time))
        tfevents_flush(&follower->rows.events,
                       (struct line_sink){ deliver, &(struct delivery){ follower, sink } });
}

void metric_tail_free(struct metric_tail *follower)
{
    if (!follower)
        return;
    file_rows_free(&follower->rows);
    seen_rows_free(&follower->repeats);
    buf_free(&follower->head);
    buf_free(&follower->tail);
    free(follower->path);
    free(follower);
}
