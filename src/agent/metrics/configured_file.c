#include "agent/metrics/configured_file.h"

#include <glob.h>

#include "agent/metrics/file_classifier.h"
#include "base/strlist.h"
#include "base/text.h"

/* A file that becomes the newest again continues at its old offset, if it is among this many
 * recent files. */
#define MAX_TAILS 64

struct row_target {
    const struct metric_tail *tail;
    struct row_stream *stream;
};

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static bool read_time(const char *path, struct timespec *time)
{
    struct stat info;
    if (stat(path, &info) < 0 || !S_ISREG(info.st_mode))
        return false;
    *time = info.st_mtim;
    return true;
}

static bool are_of_one_run(const char *a, const char *b)
{
    size_t len = (size_t)(basename(a) - a);
    return strncmp(a, b, len) == 0 && basename(b) == b + len &&
           file_classifier_hint(a + len) == HINT_EVENTS &&
           file_classifier_hint(b + len) == HINT_EVENTS;
}

/* Appends the files to read now, with the newest last. */
static void choose_files(const struct configured_file *file, struct strlist *paths)
{
    struct timespec time;
    glob_t matches;
    if (read_time(file->pattern, &time))
        strlist_add(paths, file->pattern);
    if (paths->len > 0 || glob(file->pattern, 0, NULL, &matches) != 0)
        return;
    const char *newest = NULL;
    struct timespec newest_time = { 0 };
    for (char **path = matches.gl_pathv; *path; path++) {
        if (read_time(*path, &time) && (!newest || !is_later(newest_time, time))) {
            newest = *path;
            newest_time = time;
        }
    }
    for (char **path = matches.gl_pathv; newest && *path && paths->len < MAX_TAILS - 1; path++)
        if (*path != newest && are_of_one_run(*path, newest) && read_time(*path, &time) &&
            is_later(time, file->newest_at_start))
            strlist_add(paths, *path);
    if (newest)
        strlist_add(paths, newest);
    globfree(&matches);
}

static void remove_tail(struct configured_file *file, size_t index)
{
    file->count--;
    for (size_t i = index; i < file->count; i++)
        file->tails[i] = file->tails[i + 1];
}

/* Finds or creates the file's tail, and moves it to the end of the list. */
static struct metric_tail *use_tail(struct configured_file *file, const char *path)
{
    size_t index = 0;
    while (index < file->count && !text_equal(file->tails[index]->path, path))
        index++;
    struct metric_tail *tail =
        index < file->count ? file->tails[index] : metric_tail_new(path, file->mode, file->appends);
    if (index == MAX_TAILS) {
        index = 0;
        metric_tail_free(file->tails[index]);
    }
    if (index < file->count)
        remove_tail(file, index);
    PUSH(file->tails, file->count, tail);
    return tail;
}

static void send_row(void *context, struct span row)
{
    const struct row_target *row_target = context;
    if (row_target->tail->mode == TAIL_BYTES)
        row_stream_add_bytes(row_target->stream, row);
    else
        row_stream_add(row_target->stream, "", span_of_buf(&row_target->tail->rows.header), row);
}

static void poll_one(struct metric_tail *tail, enum tail_phase phase, struct row_stream *stream)
{
    metric_tail_poll(tail, phase,
                     (struct line_sink){ send_row, &(struct row_target){ tail, stream } });
}

struct metric_tail *configured_file_start(struct configured_file *file, bool is_restored)
{
    AUTO(strlist_free) struct strlist paths = { 0 };
    choose_files(file, &paths);
    if (paths.len == 0)
        return NULL;
    struct metric_tail *newest = use_tail(file, paths.items[paths.len - 1]);
    metric_tail_skip(newest, is_restored);
    file->newest_at_start = newest->seen.st_mtim;
    return newest;
}

void configured_file_poll(struct configured_file *file, enum tail_phase phase,
                          struct row_stream *stream)
{
    AUTO(strlist_free) struct strlist paths = { 0 };
    if (file->pattern)
        choose_files(file, &paths);
    struct metric_tail *last = file->count > 0 ? file->tails[file->count - 1] : NULL;
    if (last && last->changed_ms && !strlist_has(&paths, last->path)) {
        poll_one(last, paths.len > 0 ? MAX(phase, TAIL_KILLED) : phase, stream);
        if (file->mode == TAIL_BYTES && paths.len > 0)
            row_stream_add_bytes(stream, span_of("\f"));
    }
    for (size_t i = 0; i < paths.len; i++)
        poll_one(use_tail(file, paths.items[i]), phase, stream);
}

void configured_file_free(struct configured_file *file)
{
    for (size_t i = 0; i < file->count; i++)
        metric_tail_free(file->tails[i]);
    free((void *)file->tails);
    *file = (struct configured_file){ 0 };
}
