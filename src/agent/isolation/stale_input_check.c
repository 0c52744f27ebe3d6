#include "agent/isolation/stale_input_check.h"

#include <string.h>
#include <unistd.h>

#include "base/path_glob_match.h"

/* Configuration files are excluded, because a trial may legitimately read and then edit them. */
static bool may_be_leftover(const struct attempt_files *files, const struct tree_entry *entry)
{
    static const char *const harmless[] = { "*param*.json", "*settings*.json", "*args*.json",
                                            "*.log",        "*.lock",          ".*" };
    if (entry->kind == TREE_FOLDER || (entry->kind == TREE_FILE && entry->size == 0) ||
        private_copy_plan_is_source(entry->path) ||
        glob_match_name(harmless, ARRAY_LEN(harmless), entry->path))
        return false;
    AUTO_FREE char *path = xasprintf("%s/%s", files->private_dir->path, entry->path);
    bool is_restored = inputs_has(&files->assignment->inputs, INPUT_CHECKPOINT_DIR) &&
                       private_dir_has_rewritten(files->private_dir, entry);
    if (is_restored || attempt_files_is_metric_file(files, path))
        return false;
    AUTO_FREE char *prepared = xasprintf("%s/%s", files->workspace.prepared_working, entry->path);
    return !inputs_has(&files->assignment->inputs, INPUT_PREPARED_DIR) ||
           access(prepared, F_OK) < 0;
}

/* Links sort first. They stand for large files, and their time of 0 wraps around to the maximum. */
static int compare_newest_first(const void *a, const void *b)
{
    uint64_t first = (uint64_t)((const struct leftover_candidate *)a)->entry->modified_ns - 1;
    uint64_t second = (uint64_t)((const struct leftover_candidate *)b)->entry->modified_ns - 1;
    return (first < second) - (first > second);
}

void stale_input_check_start(struct attempt_files *files)
{
    if (!files->private_dir || !files->assignment->is_trial)
        return;
    const struct tree *baseline = &files->private_dir->baseline;
    for (size_t i = 0; i < baseline->len; i++)
        if (may_be_leftover(files, &baseline->entries[i]))
            PUSH(files->candidates, files->candidate_count,
                 (struct leftover_candidate){ .entry = &baseline->entries[i] });
    if (files->candidate_count > READ_WATCH_MAX_FILES) {
        qsort(files->candidates, files->candidate_count, sizeof(struct leftover_candidate),
              compare_newest_first);
        files->candidate_count = READ_WATCH_MAX_FILES;
    }
    for (size_t i = 0; i < files->candidate_count; i++) {
        struct leftover_candidate *leftover_candidate = &files->candidates[i];
        AUTO_FREE char *path =
            xasprintf("%s/%s", files->private_dir->path, leftover_candidate->entry->path);
        leftover_candidate->watch = read_watch_add(files->reads, path);
    }
}

/* A script that keeps only its last few checkpoints deletes the one that it resumed from. */
static bool was_rotated_out(const struct private_dir *private_dir, const struct tree_entry *entry)
{
    AUTO_FREE char *path = xasprintf("%s/%s", private_dir->path, entry->path);
    static const char *const models[] = { "*.pt", "*.pth", "last*" };
    return (strstr(entry->path, "ckpt") || strstr(entry->path, "checkpoint") ||
            glob_match_name(models, ARRAY_LEN(models), path)) &&
           access(path, F_OK) < 0;
}

static const char *find_leftover(struct attempt_files *files)
{
    if (files->candidate_count > 0)
        read_watch_update(files->reads);
    for (size_t i = 0; i < files->candidate_count; i++) {
        const struct leftover_candidate *leftover_candidate = &files->candidates[i];
        if (read_watch_first_use(files->reads, leftover_candidate->watch) == FIRST_USE_READ &&
            (private_dir_has_rewritten(files->private_dir, leftover_candidate->entry) ||
             was_rotated_out(files->private_dir, leftover_candidate->entry)))
            return leftover_candidate->entry->path;
    }
    return NULL;
}

int stale_input_check_run(struct attempt_files *files, enum bad_folder_cause *cause,
                          struct error *err)
{
    const struct assignment *assignment = files->assignment;
    if (!files->private_dir || assignment->serving.port)
        return 0;
    const char *path = find_leftover(files);
    *cause = path ? BAD_FOLDER_LEFTOVER : BAD_FOLDER_CHANGED;
    if (path)
        return error_set(err, ERR_INVALID,
                         "a trial read %s from the folder and then replaced it, so every trial "
                         "would go on from that earlier run. Move it out of the folder, or have "
                         "`prepare` put it there if that is meant, and resume with --update",
                         path);
    path = private_copy_plan_find_change(assignment->folder, &assignment->linked);
    if (path)
        return error_set(err, ERR_CONFLICT,
                         "%s has changed, and for its size it is linked and not copied, so tasks "
                         "would not all see the same file. If they write it, move it out of the "
                         "folder; then resume with --update",
                         path);
    path =
        private_copy_plan_find_change(files->private_dir->source, &files->private_dir->plan.files);
    if (path)
        return error_set(err, ERR_CONFLICT,
                         "a task changed %s, which for its size is shared with other tasks; have "
                         "them write to another name, and resume with --update",
                         path);
    return 0;
}
