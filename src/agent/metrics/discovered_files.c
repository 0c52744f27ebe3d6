#include "agent/metrics/discovered_files.h"

#include <stdio.h>

#include "agent/isolation/empty_dir_pool.h"
#include "agent/metrics/file_classifier.h"
#include "agent/metrics/file_scan.h"
#include "agent/metrics/name_hints.h"
#include "agent/runner/attempt_file_state.h"
#include "base/clock.h"
#include "base/text.h"

#define SEARCH_EVERY_MS 200
#define SEARCH_AT_LEAST_EVERY_MS SECOND_MS

/* Searching may take at most 1/N of the time. */
#define SEARCH_COST_SHARE 100

#define MAX_KNOWN 8192
#define CLOCK_SLACK_MS (2 * SECOND_MS)

struct discovered_file {
    char *path;
    struct stat classified;
    /* NULL unless the file is tailed; `label` and `relevance` are valid only then */
    struct metric_tail *tail;
    char *label;
    enum file_relevance relevance;
};

struct folder {
    const char *path;
    const char *label;
    const struct private_dir *private_dir; /* set only for the private directory */
};

struct row_target {
    struct discovered_files *discovered;
    const struct discovered_file *file;
    struct row_stream *stream;
    bool has_metric;
};

static void warn_of_limit(struct discovered_files *discovered, const char *path)
{
    AUTO(buf_free) struct buf name = { 0 };
    text_add_printable(&name, path, strlen(path));
    if (!discovered->has_warned)
        dprintf(discovered->files->stderr_fd,
                "drover: the task writes more files of metrics than are read, such as %s; to read "
                "that one, set metric.file\n",
                buf_str(&name));
    discovered->has_warned = true;
}

static int64_t milliseconds(struct timespec time)
{
    return (int64_t)time.tv_sec * SECOND_MS + time.tv_nsec / (SECOND_NS / SECOND_MS);
}

/* True for a file that was moved, unpacked or copied here with an old modification time. Only
 * the difference of its two times is used, because the file system's clock may not be this
 * machine's. */
static bool is_from_before(const struct discovered_files *discovered, const struct stat *info)
{
    return milliseconds(info->st_ctim) - milliseconds(info->st_mtim) >
           clock_wall_ms() - discovered->began_wall_ms + CLOCK_SLACK_MS;
}

/* A submitted file must not be opened until the task has written it. Otherwise `files->reads`
 * would take the runner's read for the task's first use. */
static bool is_unwritten(const struct attempt_files *files, const struct tree_entry *original,
                         const struct stat *info)
{
    struct tree_entry now = *original;
    tree_describe_file(info, &now);
    if (now.inode != original->inode || now.size != original->size)
        return false;
    if (now.modified_ns == original->modified_ns)
        return true;
    read_watch_update(files->reads);
    for (size_t i = 0; i < files->candidate_count; i++)
        if (files->candidates[i].entry == original)
            return read_watch_first_use(files->reads, files->candidates[i].watch) == FIRST_USE_NONE;
    return false;
}

/* Returns NULL if the table is full. */
static struct discovered_file *find_or_add(struct discovered_files *discovered, const char *path)
{
    for (size_t i = 0; i < discovered->known_count; i++)
        if (text_equal(discovered->known[i].path, path))
            return &discovered->known[i];
    if (discovered->known_count == MAX_KNOWN)
        return NULL;
    PUSH(discovered->known, discovered->known_count,
         (struct discovered_file){ .path = xstrdup(path) });
    return &discovered->known[discovered->known_count - 1];
}

/* Counts a file against its limit. Returns false if the limit has been reached. */
static bool reserve_place(struct discovered_files *discovered, enum file_relevance relevance)
{
    size_t *count =
        relevance == RELEVANCE_METRIC ? &discovered->metric_file_count : &discovered->other_count;
    if (*count == (relevance == RELEVANCE_METRIC ? DISCOVERED_MAX_FILES : DISCOVERED_MAX_OTHERS))
        return false;
    ++*count;
    return true;
}

static void consider_file(struct discovered_files *discovered, const struct folder *folder,
                          const char *path, bool is_restored)
{
    const struct tree_entry *original =
        folder->private_dir ? tree_find(&folder->private_dir->baseline, path) : NULL;
    AUTO_FREE char *full_path = xasprintf("%s/%s", folder->path, path);
    struct stat info;
    if (lstat(full_path, &info) < 0 ||
        (original && is_unwritten(discovered->files, original, &info)) ||
        (!is_restored && is_from_before(discovered, &info)))
        return;
    struct discovered_file *file = find_or_add(discovered, full_path);
    if (!file || file->tail || metric_tail_is_unchanged(&file->classified, &info))
        return;
    file->classified = info;
    read_watch_note_writes(discovered->files->reads);
    file->relevance = file_classifier_relevance(
        full_path, discovered->files->assignment->metric_name, &discovered->files->appends);
    if (file->relevance == RELEVANCE_NONE || !reserve_place(discovered, file->relevance)) {
        if (file->relevance == RELEVANCE_METRIC)
            warn_of_limit(discovered, path);
        return;
    }
    file->label = xasprintf("%s%s", folder->label, path);
    file->tail = metric_tail_new(full_path, TAIL_ROWS, &discovered->files->appends);
    if (is_restored) {
        metric_tail_skip(file->tail, true);
    } else if (original && original->kind == TREE_FILE) {
        AUTO_FREE char *submitted = xasprintf("%s/%s", folder->private_dir->source, path);
        metric_tail_skip_copy(file->tail, submitted, original->inode);
        file->tail->old_files = &discovered->files->old_files;
    }
}

static void search_folder(struct discovered_files *discovered, const struct folder *folder,
                          bool is_restored)
{
    AUTO(strlist_free) struct strlist paths = { 0 };
    if (folder->private_dir ? !folder->private_dir->is_untouched : !dir_pool_is_empty(folder->path))
        file_scan_list(folder->path, &paths);
    for (size_t i = 0; i < paths.len; i++)
        if (!folder->private_dir || !text_equal(folder->private_dir->config_file, paths.items[i]))
            consider_file(discovered, folder, paths.items[i], is_restored);
}

static void search(struct discovered_files *discovered, bool is_restored)
{
    const struct attempt_files *files = discovered->files;
    const struct folder folders[] = {
        { files->private_dir ? files->private_dir->path : NULL, "", files->private_dir },
        { files->workspace.output, "${output_dir}/", NULL },
        { files->workspace.checkpoint, "${checkpoint_dir}/", NULL },
    };
    int64_t began_ms = clock_steady_ms();
    for (size_t i = 0; i < ARRAY_LEN(folders); i++)
        if (folders[i].path)
            search_folder(discovered, &folders[i], is_restored);

    /* Most files appear early, so the pause grows with the attempt's age. */
    int64_t now_ms = clock_steady_ms();
    int64_t pause_ms = MIN((now_ms - discovered->began_ms) / 16, SEARCH_AT_LEAST_EVERY_MS);
    discovered->next_search_ms =
        now_ms + MAX(MAX(pause_ms, SEARCH_EVERY_MS), (now_ms - began_ms) * SEARCH_COST_SHARE);
}

static void check_cell_for_metric(void *context, struct span name, struct span value)
{
    struct row_target *row_target = context;
    if (span_len(value) > 0 &&
        name_hints_contains_any(name, row_target->discovered->files->assignment->metric_name))
        row_target->has_metric = true;
}

static void send_row(void *context, struct span row)
{
    struct row_target *row_target = context;
    struct discovered_files *discovered = row_target->discovered;
    const struct discovered_file *file = row_target->file;
    const struct file_rows *rows = &file->tail->rows;
    if (file->relevance == RELEVANCE_OTHER &&
        (discovered->other_bytes += (int64_t)span_len(row)) > DISCOVERED_MAX_OTHER_BYTES) {
        row_target->has_metric = false;
        file_rows_split(rows, row, (struct cell_sink){ check_cell_for_metric, row_target });
        if (!row_target->has_metric) {
            warn_of_limit(discovered, file->label);
            return;
        }
    }
    row_stream_add(row_target->stream, file->label, span_of_buf(&rows->header), row);
}

void discovered_files_start(struct discovered_files *discovered, const struct attempt_files *files)
{
    *discovered = (struct discovered_files){ .files = files,
                                             .began_wall_ms = clock_wall_ms(),
                                             .began_ms = clock_steady_ms() };
    discovered->next_search_ms = discovered->began_ms + SEARCH_EVERY_MS;
    if (inputs_has(&files->assignment->inputs, INPUT_CHECKPOINT_DIR))
        search(discovered, true);
}

void discovered_files_poll(struct discovered_files *discovered, enum tail_phase phase,
                           struct row_stream *stream)
{
    if (discovered->files &&
        (phase != TAIL_RUNNING || clock_steady_ms() >= discovered->next_search_ms))
        search(discovered, false);
    for (size_t i = 0; i < discovered->known_count; i++) {
        const struct discovered_file *file = &discovered->known[i];
        struct row_target row_target = { .discovered = discovered, .file = file, .stream = stream };
        if (file->tail)
            metric_tail_poll(file->tail, phase, (struct line_sink){ send_row, &row_target });
    }
}

void discovered_files_free(struct discovered_files *discovered)
{
    for (size_t i = 0; i < discovered->known_count; i++) {
        free(discovered->known[i].path);
        free(discovered->known[i].label);
        metric_tail_free(discovered->known[i].tail);
    }
    free(discovered->known);
    *discovered = (struct discovered_files){ 0 };
}
