#include "agent/metrics/metric_tail.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/path_glob_match.h"

#define BLOCK_BYTES (64 * KIB)
#define SAMPLE_BYTES KIB
#define STEP_QUIET_MS 400

/* Where the rows of one read go. `sink.take` is NULL if they are only recorded as seen. */
struct row_target {
    struct metric_tail *tail;
    struct line_sink sink;
};

static int open_regular(const struct append_watch *appends, const char *path, struct stat *info)
{
    AUTO_FD int fd = append_watch_open(appends, path);
    if (fd < 0 && errno == ELOOP)
        fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && fstat(fd, info) == 0 && S_ISREG(info->st_mode) ? fd_steal(&fd) : -1;
}

int metric_tail_open(const struct metric_tail *tail, struct stat *info)
{
    return open_regular(tail->appends, tail->path, info);
}

bool metric_tail_is_unchanged(const struct stat *a, const struct stat *b)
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

static bool matches_sample(int fd, off_t offset, const struct buf *sample)
{
    AUTO(buf_free) struct buf now = { 0 };
    read_at(fd, offset, sample->len, &now);
    return now.len == sample->len && memcmp(buf_str(&now), buf_str(sample), now.len) == 0;
}

static void take_samples(struct metric_tail *tail, int fd)
{
    off_t len = MIN(tail->rows.offset, SAMPLE_BYTES);
    read_at(fd, 0, (size_t)len, &tail->head_sample);
    read_at(fd, tail->rows.offset - (off_t)len, (size_t)len, &tail->tail_sample);
}

static bool was_rewritten(const struct metric_tail *tail, int fd, const struct stat *info)
{
    if (tail->rows.offset == 0 || tail->mode == TAIL_LINES)
        return false;
    if (!tail->changed_ms && preexisting_files_was_rewritten(tail->old_files, info))
        return true;
    bool has_new_time =
        info->st_size == tail->seen.st_size && !metric_tail_is_unchanged(info, &tail->seen);
    return info->st_ino != tail->seen.st_ino || has_new_time ||
           !matches_sample(fd, 0, &tail->head_sample) ||
           !matches_sample(fd, tail->rows.offset - (off_t)tail->tail_sample.len,
                           &tail->tail_sample);
}

static void add_to_hash(void *context, struct span name, struct span value)
{
    *(uint64_t *)context += seen_rows_hash(name, value);
}

static void emit_unless_seen(void *context, struct span row)
{
    const struct row_target *row_target = context;
    struct metric_tail *tail = row_target->tail;
    if (tail->mode == TAIL_ROWS) {
        uint64_t hash = 0;
        file_rows_split(&tail->rows, row, (struct cell_sink){ add_to_hash, &hash });
        if (seen_rows_add(&tail->repeats, hash ? hash : seen_rows_hash(row, row)))
            return;
    }
    if (row_target->sink.take)
        row_target->sink.take(row_target->sink.context, row);
}

static void read_bytes(struct metric_tail *tail, int fd, off_t size, struct line_sink sink)
{
    AUTO(buf_free) struct buf block = { 0 };
    for (off_t *offset = &tail->rows.offset; *offset < size; *offset += (off_t)block.len) {
        read_at(fd, *offset, (size_t)MIN(size - *offset, BLOCK_BYTES), &block);
        if (block.len == 0)
            return;
        sink.take(sink.context, span_of_buf(&block));
    }
}

static void mark_rows_seen(struct metric_tail *tail, int fd, off_t size)
{
    struct line_sink discard = { emit_unless_seen, &(struct row_target){ .tail = tail } };
    file_rows_read(&tail->rows, fd, MIN(size, FILE_ROWS_MAX_DOCUMENT), false, discard);
    tfevents_flush(&tail->rows.events, discard);
}

/* One missing row is allowed in a document, whose row of scalars changes as its curves grow. */
static bool has_only_gained_rows(const struct metric_tail *tail, int fd, off_t size)
{
    AUTO(metric_tail_free)
    struct metric_tail *reread = metric_tail_new(tail->path, tail->mode, NULL);
    size_t count = tail->repeats.row_count;
    for (size_t i = 0; i < count; i++)
        seen_rows_add(&reread->repeats, tail->repeats.rows[i]);
    seen_rows_restart(&reread->repeats);
    mark_rows_seen(reread, fd, size);
    return reread->repeats.row_count > count &&
           seen_rows_count_missing(&reread->repeats) <= (tail->rows.was_document ? 1 : 0);
}

static void restart_after_rewrite(struct metric_tail *tail, int fd, off_t size,
                                  struct line_sink sink)
{
    if (tail->mode == TAIL_BYTES)
        sink.take(sink.context, span_of("\f"));
    tfevents_flush(&tail->rows.events,
                   (struct line_sink){ emit_unless_seen, &(struct row_target){ tail, sink } });
    if (tail->changed_ms || (tail->is_restored && has_only_gained_rows(tail, fd, size)))
        seen_rows_restart(&tail->repeats);
    else
        seen_rows_free(&tail->repeats);
    file_rows_free(&tail->rows);
}

struct metric_tail *metric_tail_new(const char *path, enum tail_mode mode,
                                    const struct append_watch *appends)
{
    static const char *const lines[] = { "*.jsonl", "*.ndjson", "*.log", "*log*.txt" };
    struct metric_tail *tail = xmalloc(sizeof(*tail));
    *tail = (struct metric_tail){
        .path = xstrdup(path),
        .mode = mode,
        .appends = appends,
        .rows = { .format = mode == TAIL_LINES ? FILE_ROWS_LINES : FILE_ROWS_UNKNOWN,
                  .may_be_document = !glob_match_name(lines, ARRAY_LEN(lines), path) },
    };
    return tail;
}

static void skip_contents_of(struct metric_tail *tail, const char *path)
{
    AUTO_FD int fd = open_regular(tail->appends, path, &tail->seen);
    if (fd < 0)
        return;
    if (tail->mode == TAIL_ROWS)
        mark_rows_seen(tail, fd, tail->seen.st_size);
    if (tail->mode != TAIL_ROWS || tail->rows.format != FILE_ROWS_UNKNOWN)
        tail->rows.offset = tail->seen.st_size;
    take_samples(tail, fd);
}

void metric_tail_skip(struct metric_tail *tail, bool is_restored)
{
    skip_contents_of(tail, tail->path);
    tail->is_restored = is_restored;
}

void metric_tail_skip_copy(struct metric_tail *tail, const char *original, ino_t inode)
{
    skip_contents_of(tail, original);
    tail->seen.st_ino = inode;
}

static void read_new_rows(struct metric_tail *tail, enum tail_phase phase, struct line_sink sink)
{
    if (tail->old_files && tail->old_files->reads)
        read_watch_note_writes(tail->old_files->reads);
    struct stat info;
    AUTO_FD int fd = metric_tail_open(tail, &info);
    if (fd < 0)
        return;
    if (was_rewritten(tail, fd, &info))
        restart_after_rewrite(tail, fd, info.st_size, sink);
    if (tail->mode == TAIL_BYTES)
        read_bytes(tail, fd, info.st_size, sink);
    else
        file_rows_read(&tail->rows, fd, info.st_size, phase == TAIL_EXITED,
                       (struct line_sink){ emit_unless_seen, &(struct row_target){ tail, sink } });
    tail->seen = info;
    tail->changed_ms = clock_steady_ms();
    take_samples(tail, fd);
}

static bool is_step_over(const struct metric_tail *tail, enum tail_phase phase)
{
    if (phase >= TAIL_KILLED)
        return true;
    if (tfevents_await_epoch(&tail->rows.events))
        return false;
    return phase == TAIL_COMMIT || (tail->rows.offset == tail->seen.st_size &&
                                    clock_steady_ms() - tail->changed_ms >= STEP_QUIET_MS);
}

void metric_tail_poll(struct metric_tail *tail, enum tail_phase phase, struct line_sink sink)
{
    /* Modification times are coarse, so the final poll reads the file even if it looks
     * unchanged. */
    struct stat info;
    if (stat(tail->path, &info) == 0 && (!metric_tail_is_unchanged(&info, &tail->seen) ||
                                         (phase >= TAIL_KILLED && tail->changed_ms)))
        read_new_rows(tail, phase, sink);
    if (is_step_over(tail, phase))
        tfevents_flush(&tail->rows.events,
                       (struct line_sink){ emit_unless_seen, &(struct row_target){ tail, sink } });
}

void metric_tail_free(struct metric_tail *tail)
{
    if (!tail)
        return;
    file_rows_free(&tail->rows);
    seen_rows_free(&tail->repeats);
    buf_free(&tail->head_sample);
    buf_free(&tail->tail_sample);
    free(tail->path);
    free(tail);
}
