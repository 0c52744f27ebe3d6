#include "agent/runner/output_listing.h"

#include <stdio.h>
#include <string.h>

#include "base/fs.h"
#include "base/path.h"
#include "wire/folder_transfer.h"

/* The output folder or the private directory. */
struct part {
    const char *root;
    /* its prefixes in a commit and in the output: "", or ending in a slash */
    const char *in_commit;
    const char *in_output;
    struct tree tree;
};

static void part_free(struct part *part)
{
    tree_free(&part->tree);
}
DEFINE_AUTO_STRUCT(struct part, part_free)

static void add(struct output_list *list, const struct part *part, const struct tree_entry *entry)
{
    tree_add(&list->tree, part->in_output, entry);
    strlist_addf(&list->sources, "%s/%s", part->root, entry->path);
    strlist_addf(&list->commits, "%s%s", part->in_commit, entry->path);
}

/* Like path_within(), after resolving links in `folder`, which may be NULL. */
static const char *find_inside(const char *path, const char *folder)
{
    AUTO_FREE char *real = folder ? realpath(folder, NULL) : NULL;
    return real ? path_within(path, real) : NULL;
}

/* Adds the file or folder at `target` under the link's name. */
static int add_target(struct output_list *list, const struct part *part,
                      const struct tree_entry *link, const char *target, struct error *err)
{
    AUTO(tree_free) struct tree top = { 0 };
    if (tree_scan_one("", target + 1, &top, err) < 0)
        return -1;
    xstrset(&top.entries->path, link->path);
    tree_add(&list->tree, part->in_output, top.entries);
    strlist_add(&list->sources, target);
    strlist_add(&list->commits, "");
    if (top.entries->kind != TREE_FOLDER)
        return 0;
    AUTO_FREE char *place = xasprintf("%s%s/", part->in_output, link->path);
    AUTO(part_free) struct part inside = { target, "/", .in_output = place };
    if (tree_scan(target, (struct tree_filter){ 0 }, &inside.tree, err) < 0)
        return -1;
    tree_make_links_relative(&inside.tree, target);
    for (size_t i = 0; i < inside.tree.len; i++)
        add(list, &inside, &inside.tree.entries[i]);
    return 0;
}

/* The attempt's folders are about to be deleted, so a link into them is replaced by its target,
 * unless the target is uploaded in the same part. */
static int add_link(const struct attempt_files *files, struct output_list *list,
                    const struct part *part, const struct tree_entry *link, struct error *err)
{
    const struct agent_paths *workspace = &files->workspace;
    AUTO_FREE char *path = xasprintf("%s/%s", part->root, link->path);
    AUTO_FREE char *target = realpath(path, NULL);
    const char *in_part = target ? find_inside(target, part->root) : NULL;
    bool stays = !target || (in_part && *link->target != '/' &&
                             (!*in_part || tree_find(&part->tree, in_part)));
    if (!stays &&
        (find_inside(target, workspace->checkpoint) || find_inside(target, workspace->output) ||
         find_inside(target, files->private_dir ? files->private_dir->path : NULL)))
        return add_target(list, part, link, target, err);
    if (!stays && find_inside(target, files->config->work_dir))
        dprintf(
            files->stderr_fd,
            "drover: the output %s is a link to files that tasks share, and will lead nowhere\n",
            link->path);
    add(list, part, link);
    return 0;
}

static int add_part(const struct attempt_files *files, struct output_list *list, struct part *part,
                    struct error *err)
{
    if (*part->in_output && part->tree.len > 0) {
        AUTO_FREE char *name = xstrndup(part->in_output, strlen(part->in_output) - 1);
        tree_add(&list->tree, "", &(struct tree_entry){ name, .kind = TREE_FOLDER, .mode = 0755 });
        strlist_add(&list->sources, "");
        strlist_add(&list->commits, "");
    }
    tree_make_links_relative(&part->tree, part->root);
    for (size_t i = 0; i < part->tree.len; i++) {
        const struct tree_entry *entry = &part->tree.entries[i];
        if (entry->kind != TREE_LINK)
            add(list, part, entry);
        else if (add_link(files, list, part, entry, err) < 0)
            return -1;
    }
    return 0;
}

static const char *find_clash(const struct tree *output, const struct tree *working)
{
    for (size_t i = 0; i < working->len; i++) {
        const struct tree_entry *other = tree_find(output, working->entries[i].path);
        if (other && (other->kind != TREE_FOLDER || working->entries[i].kind != TREE_FOLDER))
            return other->path;
    }
    return NULL;
}

/* What `prepare` wrote goes to the tasks' working folders. Only what `outputs` names is also an
 * output. */
static int add_working_folder(const struct attempt_files *files, const struct tree *output,
                              struct output_list *list, struct error *err)
{
    const struct strlist *only = &files->assignment->outputs;
    AUTO(part_free)
    struct part all = { files->private_dir->path, COMMIT_WORKING_PART "/",
                        .in_output = COMMIT_WORKING_PART "/" };
    AUTO(part_free) struct part kept = { all.root, all.in_commit, .in_output = "" };
    bool is_prepare = assignment_is_prepare(files->assignment);
    if (private_dir_list_changes(files->private_dir, &all.tree, err) < 0)
        return -1;
    if (only->len > 0 || !is_prepare)
        commit_files_select(&all.tree, only, "", &kept.tree);
    const char *clash = find_clash(output, &kept.tree);
    if (clash) {
        dprintf(files->stderr_fd,
                "drover: %s is in both the output folder and the working folder, so the files of "
                "the second are kept under " OUTPUT_WORKING_FOLDER "/\n",
                clash);
        kept.in_output = OUTPUT_WORKING_FOLDER "/";
    }
    if (add_part(files, list, &kept, err) < 0)
        return -1;
    return is_prepare ? add_part(files, list, &all, err) : 0;
}

int outputs_list(const struct attempt_files *files, struct output_list *list, struct error *err)
{
    AUTO(part_free)
    struct part output = { files->workspace.output, COMMIT_OUTPUT_PART "/", .in_output = "" };
    if (tree_scan(output.root, (struct tree_filter){ 0 }, &output.tree, err) < 0 &&
        err->kind != ERR_NOT_FOUND)
        return -1;
    list->has_partial_save = files->has_partial_save;
    if (add_part(files, list, &output, err) < 0)
        return -1;
    return files->private_dir ? add_working_folder(files, &output.tree, list, err) : 0;
}

int outputs_send(const struct output_list *list, const struct tree *base,
                 const struct attempt_files *to_cut, struct connection *connection,
                 struct error *err)
{
    for (size_t i = 0; i < list->tree.len; i++) {
        struct tree_entry entry = list->tree.entries[i];
        AUTO_FD int cut = -1;
        if (to_cut && (append_watch_cut(&to_cut->appends, list->sources.items[i],
                                        to_cut->config->work_dir, &cut, &entry.size, err) < 0 ||
                       (cut >= 0 && transfer_send_entry(connection, &entry, cut, err) < 0)))
            return -1;
        if (cut >= 0)
            continue;
        struct tree_entry committed = entry;
        committed.path = list->commits.items[i];
        const struct tree_entry *whole =
            base && list->has_partial_save ? tree_find(base, committed.path) : NULL;
        if (whole && whole->size > entry.size && entry.kind == TREE_FILE &&
            !checkpoint_completeness_is_log(whole)) {
            entry.size = whole->size;
            committed = *whole;
        }
        bool needs_data = transfer_needs_data(&committed, base);
        if (!needs_data && entry.size > 0)
            entry.target = committed.path;
        if ((needs_data ? transfer_send_file(connection, list->sources.items[i], &entry, err)
                        : transfer_send_entry(connection, &entry, -1, err)) < 0)
            return -1;
    }
    return 0;
}

void output_list_free(struct output_list *list)
{
    tree_free(&list->tree);
    strlist_free(&list->sources);
    strlist_free(&list->commits);
}
