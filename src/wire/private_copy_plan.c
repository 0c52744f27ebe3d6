#include "wire/private_copy_plan.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/path_glob_match.h"
#include "base/text.h"

/* Limits on the entries other than source files. Once TOTAL_ENTRIES are copied, only small
 * folders are still copied. */
#define FOLDER_ENTRIES 5000
#define TOTAL_ENTRIES 20000
#define SMALL_FOLDER_ENTRIES 100

/* A folder with fewer Python files than this may be data with a script or two in it. */
#define FEWEST_MODULES 3

#define LARGEST_SOURCE_BYTES MIB

struct planner {
    const char *root;
    struct tree_filter filter;
    bool links_folders;
    struct private_copy_plan *plan;
    int64_t entries;
    char *counted; /* the last folder that was counted and is copied, with a trailing slash */
    struct strlist overflow; /* the subfolders of `counted` that did not fit */
};

struct count {
    int64_t left;
    int64_t python_files;
    struct strlist queue;
};

bool private_copy_plan_is_source(const char *path)
{
    static const char *const names[] = {
        "*.py",   "*.pyi", "*.pyx",       "*.ipynb",  "*.sh",  "*.r",   "*.R",
        "*.jl",   "*.lua", "*.c",         "*.cc",     "*.cpp", "*.cu",  "*.cuh",
        "*.h",    "*.hpp", "*.yaml",      "*.yml",    "*.ini", "*.cfg", "*.conf",
        "*.toml", "*.gin", "*conf*.json", "Makefile",
    };
    return glob_match_name(names, ARRAY_LEN(names), path);
}

bool private_copy_plan_is_log(const char *path)
{
    static const char *const logs[] = { "*.log", "*.out", "*.err", "*tfevents*", "*.wandb" };
    return glob_match_name(logs, ARRAY_LEN(logs), path);
}

bool private_copy_plan_is_environment(const char *folder)
{
    static const char *const names[] = { ".git", "node_modules", "site-packages" };
    AUTO_FREE char *virtualenv = xasprintf("%s/pyvenv.cfg", folder);
    AUTO_FREE char *conda = xasprintf("%s/conda-meta", folder);
    return glob_match_name(names, ARRAY_LEN(names), folder) || access(virtualenv, F_OK) == 0 ||
           access(conda, F_OK) == 0;
}

static bool is_named_for_results(const char *path)
{
    static const char *const names[] = { "logs",         "*_logs",   "log",         "out",
                                         "output",       "outputs",  "runs",        "*_runs",
                                         "mlruns",       "multirun", "wandb",       "exp",
                                         "experiments",  "ckpt*",    "checkpoint*", "results",
                                         "saved_models", "work_dirs" };
    return glob_match_name(names, ARRAY_LEN(names), path);
}

static bool is_folder(const struct dirent *entry, const char *parent)
{
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    AUTO_FREE char *path = xasprintf("%s/%s", parent, entry->d_name);
    struct stat info;
    return lstat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

/* Subtracts a folder's entries from `count->left` and queues its subfolders. Returns false if
 * the entries do not fit. */
static bool count_folder(struct count *count, const char *folder)
{
    AUTO(strlist_free) struct strlist subfolders = { 0 };
    AUTO(closedir) DIR *dir = private_copy_plan_is_environment(folder) ? NULL : opendir(folder);
    int64_t entries = 0;
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        const char *name = entry->d_name;
        if (text_equal(name, ".") || text_equal(name, "..") || text_equal(name, "__pycache__"))
            continue;
        count->python_files += glob_match("*.py", name);
        if (!private_copy_plan_is_source(name) && ++entries > count->left)
            return false;
        if (is_folder(entry, folder))
            strlist_addf(&subfolders, "%s/%s", folder, name);
    }
    count->left -= entries;
    strlist_sort(&subfolders);
    strlist_add_all(&count->queue, &subfolders);
    return true;
}

/* Programs that walk a folder skip the links in it, so a data folder is linked whole or not at
 * all. A results folder is copied as far as it fits, because trials write there. */
static enum tree_choice choose_uncounted(struct planner *planner, const char *folder)
{
    int64_t budget = planner->entries < TOTAL_ENTRIES ? FOLDER_ENTRIES : SMALL_FOLDER_ENTRIES;
    struct count count = { .left = budget };
    strlist_free(&planner->overflow);
    strlist_add(&count.queue, folder);
    for (size_t i = 0; i < count.queue.len; i++)
        if (!count_folder(&count, count.queue.items[i]))
            strlist_add(&planner->overflow, count.queue.items[i]);
    strlist_free(&count.queue);

    if (planner->overflow.len > 0 && !is_named_for_results(folder))
        return count.python_files >= FEWEST_MODULES && !glob_match("*data*", basename(folder))
                   ? TREE_KEEP
                   : TREE_AS_LINK;
    planner->entries += budget - count.left;
    free(planner->counted);
    planner->counted = xasprintf("%s/", folder);
    return strlist_has(&planner->overflow, folder) ? TREE_AS_LINK : TREE_KEEP;
}

static enum tree_choice choose(void *context, const struct tree_entry *entry)
{
    struct planner *planner = context;
    struct tree_filter filter = planner->filter;
    enum tree_choice choice = filter.choose ? filter.choose(filter.context, entry) : TREE_KEEP;
    if (choice != TREE_KEEP || entry->kind == TREE_LINK)
        return choice;
    AUTO_FREE char *path = xasprintf("%s/%s", planner->root, entry->path);
    if (access(path, entry->kind == TREE_FILE ? R_OK : R_OK | X_OK) < 0)
        return TREE_AS_LINK;
    if (entry->kind == TREE_FILE)
        return TREE_KEEP;
    if (private_copy_plan_is_environment(path))
        return TREE_AS_LINK;
    if (!planner->links_folders)
        return TREE_KEEP;
    if (planner->counted && text_after(path, planner->counted))
        choice = strlist_has(&planner->overflow, path) ? TREE_AS_LINK : TREE_KEEP;
    else
        choice = choose_uncounted(planner, path);
    if (choice == TREE_AS_LINK)
        strlist_add(&planner->plan->folders, entry->path);
    return choice;
}

static int compare_sizes(const void *a, const void *b)
{
    int64_t first = (*(struct tree_entry *const *)a)->size;
    int64_t second = (*(struct tree_entry *const *)b)->size;
    return (first < second) - (first > second);
}

static char *describe_file(const struct tree_entry *entry, const char *path)
{
    return xasprintf("%" PRId64 " %" PRId64 " %s", entry->size, entry->modified_ns, path);
}

static void link_largest(const char *root, int64_t max_bytes, struct private_copy_plan *plan)
{
    AUTO_FREE struct tree_entry **files = NULL;
    size_t count = 0;
    for (size_t i = 0; i < plan->tree.len; i++) {
        struct tree_entry *entry = &plan->tree.entries[i];
        if (entry->size > LARGEST_SOURCE_BYTES ||
            (entry->size && !private_copy_plan_is_source(entry->path)))
            PUSH(files, count, entry);
    }
    if (count > 0)
        qsort(files, count, sizeof(struct tree_entry *), compare_sizes);
    while (count > 0 && files[count - 1]->size <= max_bytes)
        max_bytes -= files[--count]->size;
    for (size_t i = 0; i < count; i++) {
        char *path = files[i]->path;
        strlist_push(&plan->files, describe_file(files[i], path));
        *files[i] = (struct tree_entry){ path, xasprintf("%s/%s", root, path), .kind = TREE_LINK };
    }
}

int private_copy_plan_make(const char *root, struct tree_filter filter, struct copy_limits limits,
                           struct private_copy_plan *plan, struct error *err)
{
    struct planner planner = { root, filter, limits.links_folders, .plan = plan };
    int result = tree_scan(root, (struct tree_filter){ choose, &planner }, &plan->tree, err);
    free(planner.counted);
    strlist_free(&planner.overflow);
    if (result == 0)
        link_largest(root, limits.max_bytes, plan);
    return result;
}

void private_copy_plan_free(struct private_copy_plan *plan)
{
    tree_free(&plan->tree);
    strlist_free(&plan->files);
    strlist_free(&plan->folders);
}

const char *private_copy_plan_path(const char *file)
{
    for (int field = 0; field < 2 && strchr(file, ' '); field++)
        file = strchr(file, ' ') + 1;
    return file;
}

void private_copy_plan_add_links(struct private_copy_plan *plan, const char *root,
                                 const struct strlist *files)
{
    const size_t planned = plan->tree.len;
    for (size_t i = 0; i < files->len; i++) {
        const char *path = private_copy_plan_path(files->items[i]);
        if (!tree_find(&(struct tree){ plan->tree.entries, .len = planned }, path))
            PUSH(plan->tree.entries, plan->tree.len,
                 ((struct tree_entry){ xstrdup(path), xasprintf("%s/%s", root, path),
                                       .kind = TREE_LINK }));
    }
    tree_sort(&plan->tree);
}

const char *private_copy_plan_find_change(const char *root, const struct strlist *files)
{
    for (size_t i = 0; i < files->len; i++) {
        const char *path = private_copy_plan_path(files->items[i]);
        AUTO_FREE char *full_path = xasprintf("%s/%s", root, path);
        struct stat info;
        struct tree_entry now = { 0 };
        if (stat(full_path, &info) == 0)
            tree_describe_file(&info, &now);
        AUTO_FREE char *description = describe_file(&now, path);
        if (!text_equal(description, files->items[i]) &&
            !text_after(files->items[i], PRIVATE_COPY_PLAN_MAY_CHANGE) &&
            !private_copy_plan_is_log(path))
            return path;
    }
    return NULL;
}
