#include "agent/isolation/snapshot_check.h"

#include <string.h>
#include <unistd.h>

#include "base/glob.h"

/* A trial may well edit its settings before it reads them again. */
static bool may_be_leftover(const struct artifact_client *files, const struct tree_entry *entry)
{
    static const char *const harmless[] = { "*param*.json", "*settings*.json", "*args*.json",
                                            "*.log",        "*.lock",          ".*" };
    if (entry->kind == TREE_FOLDER || (entry->kind == TREE_FILE && entry->size == 0) ||
        copy_plan_is_source(entry->path) ||
        glob_match_name(harmless, ARRAY_LEN(harmless), entry->path))
        return false;
    AUTO_FREE char *path = xasprintf("%s/%s", files->view->path, entry->path);
    bool is_restored =
        files->assignment->checkpoint && private_dir_has_rewritten(files->view, entry);
    if (is_restored || artifact_client_is_followed(files, path))
        return false;
    AUTO_FREE char *prepared = xasprintf("%s/%s", files->workspace.prepared_working, entry->path);
    return !files->assignment->prepared || access(prepared, F_OK) < 0;
}

/* Links come first: they stand for large files, and have no time of their own. */
static int compare_newest_first(const void *a, const void *b)
{
    uint64_t first = (uint64_t)((const struct candidate *)a)->entry->modified_ns - 1;
    uint64_t second = (uint64_t)((const struct candidate *)b)->entry->modified_ns - 1;
    return (first < second) - (first > second);
}

void snapshot_check_start(struct artifact_client *files)
{
    if (!files->view || !files->assignment->is_trial)
        return;
    const struct tree *baseline = &files->view->baseline;
    for (size_t i = 0; i < baseline->len; i++)
        if (may_be_leftover(files, &baseline->entries[i]))
            PUSH(files->candidates, files->candidate_count,
                 (struct candidate){ .entry = &baseline->entries[i] });
    if (files->candidate_count > READ_WATCH_MAX_FILES) {
        qsort(files->candidates, files->candidate_count, sizeof(struct candidate),
              compare_newest_first);
        files->candidate_count = READ_WATCH_MAX_FILES;
    }
    for (size_t i = 0; i < files->candidate_count; i++) {
        struct candidate *candidate = &files->candidates[i];
        AUTO_FREE char *path = xasprintf("%s/%s", files->view->path, candidate->entry->path);
        candidate->watch = read_watch_watch(files->reads, path);
    }
}

/* Scripts that keep their last few checkpoints delete the one that they began with. */
static bool was_rotated_out(const struct private_dir *view, const struct tree_entry *entry)
{
    AUTO_FREE char *path = xasprintf("%s/%s", view->path, entry->path);
    static const char *const models[] = { "*.pt", "*.pth", "last*" };
    return (strstr(entry->path, "ckpt") || strstr(entry->path, "checkpoint") ||
            glob_match_name(models, ARRAY_LEN(models), path)) &&
           access(path, F_OK) < 0;
}

static const char *find_leftover(struct artifact_client *files)
{
    if (files->candidate_count > 0)
        read_watch_update(files->reads);
    for (size_t i = 0; i < files->candidate_count; i++) {
        const struct candidate *candidate = &files->candidates[i];
        if (read_watch_first_use(files->reads, candidate->watch) == USE_READ &&
            (private_dir_has_rewritten(files->view, candidate->entry) ||
             was_rotated_out(files->view, candidate->entry)))
            return candidate->entry->path;
    }
    return NULL;
}

int snapshot_check_run(struct artifact_client *files, struct error *err)
{
    const struct assignment *assignment = files->assignment;
    if (!files->view || assignment->serving.port)
        return 0;
    const char *path = find_leftover(files);
    if (path)
        return error_set(err, ERR_INVALID,
                         "a trial read %s from the folder and then replaced it, so every trial "
                         "would go on from that earlier run. Move it out of the folder, or have "
                         "`prepare` put it there if that is meant, and resume with --update",
                         path);
    path = copy_plan_find_change(assignment->folder, &assignment->linked);
    if (path)
        return error_set(err, ERR_CONFLICT,
                         "%s has changed, and for its size it is linked and not copied, so tasks "
                         "would not all see the same file. If they write it, move it out of the "
                         "folder; then resume with --update",
                         path);
    path = copy_plan_find_change(files->view->source, &files->view->plan.files);
    if (path)
        return error_set(err, ERR_CONFLICT,
                         "a task changed %s, which for its size is shared with other tasks; have "
                         "them write to another name, and resume with --update",
                         path);
    return 0;
}
