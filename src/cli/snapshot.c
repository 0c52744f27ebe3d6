#include "cli/snapshot.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/glob.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/bake/cache.h"
#include "cli/home.h"
#include "cli/ignore.h"

#define FILES_TO_NAME 3

struct chooser {
    const char *folder;
    struct spec *spec;
    struct strlist left_out; /* absolute: drover's own state, and what a volume stands for */
    struct ignore ignore;
    char *opened; /* the latest ignored folder that `outputs` leads through, with a slash */
};

/* Rules are kept by absolute path, so those of the folders above apply as they stand. */
static void read_rules(struct ignore *ignore, const char *dir, size_t len)
{
    static const char *const names[] = { ".gitignore", ".droverignore" };
    AUTO_FREE char *base = xasprintf("%.*s/", (int)len, dir);
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        AUTO_FREE char *path = xasprintf("%s%s", base, names[i]);
        AUTO(buf_free) struct buf text = { 0 };
        struct error absent;
        if (fs_read(path, MIB, &text, &absent) == 0)
            ignore_add(ignore, base, buf_str(&text));
    }
}

/* The length of the path of the repository that holds the folder; the folder's own if none does. */
static size_t find_repository(const char *folder)
{
    for (size_t len = strlen(folder); len > 0; len--) {
        AUTO_FREE char *marker = xasprintf("%.*s/.git", (int)len, folder);
        if ((folder[len] == '/' || folder[len] == '\0') && access(marker, F_OK) == 0)
            return len;
    }
    return strlen(folder);
}

static enum tree_choice choose_ignored(struct chooser *chooser, const struct tree_entry *entry)
{
    /* Linking a place where outputs go would have every attempt write to the same one. */
    enum tree_choice choice = TREE_AS_LINK;
    for (size_t i = 0; i < chooser->spec->outputs.len; i++) {
        const char *pattern = chooser->spec->outputs.items[i];
        if (glob_match(pattern, entry->path))
            return TREE_SKIP;
        if (entry->kind == TREE_FOLDER && glob_leads_through(pattern, entry->path))
            choice = TREE_KEEP;
    }
    if (choice == TREE_KEEP && !(chooser->opened && text_after(entry->path, chooser->opened))) {
        free(chooser->opened);
        chooser->opened = xasprintf("%s/", entry->path);
    }
    return choice;
}

/* The folder and the link's own path hold no links, so its target can be followed by its text. */
static bool leads_outside(const struct tree_entry *link)
{
    int depth = 0;
    for (const char *slash = strchr(link->path, '/'); slash; slash = strchr(slash + 1, '/'))
        depth++;
    for (const char *part = link->target; *part && depth >= 0; part += strspn(part, "/")) {
        size_t len = strcspn(part, "/");
        if (len > 2 || strspn(part, ".") < len)
            depth++;
        else if (len == 2)
            depth--;
        part += len;
    }
    return depth < 0 || link->target[0] == '/';
}

static void warn_of_links(const struct tree *tree, struct strlist *warnings)
{
    AUTO(buf_free) struct buf names = { 0 };
    size_t count = 0;
    for (size_t i = 0; i < tree->len; i++) {
        const struct tree_entry *entry = &tree->entries[i];
        if (entry->target && leads_outside(entry) && count++ < FILES_TO_NAME)
            buf_addf(&names, "%s%s", names.len ? ", " : "", entry->path);
    }
    if (count > FILES_TO_NAME)
        buf_addf(&names, " and %zu more", count - FILES_TO_NAME);
    if (count > 0)
        strlist_addf(warnings,
                     "a link that leads out of the folder may lead nowhere on the cluster: %s; "
                     "copy code in, and put data on one of the `volumes`",
                     names.data);
}

static enum tree_choice choose_to_ship(struct chooser *chooser, const struct tree_entry *entry,
                                       const char *path)
{
    bool unwanted = text_equal(strrchr(path, '/'), "/.git") ||
                    ignore_matches(&chooser->ignore, path, entry->kind == TREE_FOLDER);
    return unwanted ? TREE_SKIP : TREE_KEEP;
}

static enum tree_choice choose_to_isolate(struct chooser *chooser, const struct tree_entry *entry,
                                          const char *path)
{
    if (text_equal(strrchr(path, '/'), "/.git") || (entry->target && strstr(entry->target, "..")))
        return TREE_AS_LINK;
    if ((chooser->opened && text_after(entry->path, chooser->opened)) ||
        ignore_matches(&chooser->ignore, path, entry->kind == TREE_FOLDER))
        return choose_ignored(chooser, entry);
    return TREE_KEEP;
}

static enum tree_choice choose(void *context, const struct tree_entry *entry)
{
    struct chooser *chooser = context;
    AUTO_FREE char *path = xasprintf("%s/%s", chooser->folder, entry->path);
    if (strlist_has(&chooser->left_out, path))
        return TREE_SKIP;
    enum tree_choice choice = chooser->spec->on_cluster ? choose_to_ship(chooser, entry, path)
                                                        : choose_to_isolate(chooser, entry, path);
    if (choice == TREE_KEEP && entry->kind == TREE_FOLDER)
        read_rules(&chooser->ignore, path, strlen(path));
    return choice;
}

static int compare_sizes(const void *a, const void *b)
{
    int64_t first = ((const struct tree_entry *)a)->size;
    int64_t second = ((const struct tree_entry *)b)->size;
    return (first < second) - (first > second);
}

int64_t snapshot_bytes(const struct tree *tree)
{
    int64_t total = 0;
    for (size_t i = 0; i < tree->len; i++)
        total += MIN(tree->entries[i].size, INT64_MAX / TREE_MAX_ENTRIES);
    return total;
}

static int check_size(const char *folder, bool shipped, struct tree *tree, struct error *err)
{
    int64_t total = snapshot_bytes(tree);
    if (total <= SNAPSHOT_MAX_BYTES)
        return 0;
    AUTO(buf_free) struct buf text = { 0 };
    if (shipped)
        buf_addf(&text, "%s is sent to the cluster, but it holds ", folder);
    else
        buf_addf(&text, "isolate copies %s for each attempt, but it holds ", folder);
    number_add_bytes(&text, total);
    buf_adds(&text, " and the limit is ");
    number_add_bytes(&text, SNAPSHOT_MAX_BYTES);
    buf_addf(&text, "; name data in .droverignore%s. The largest:",
             shipped ? ", and put it on one of the `volumes`" : " to have it linked instead");
    qsort(tree->entries, tree->len, sizeof(struct tree_entry), compare_sizes);
    for (size_t i = 0; i < MIN(tree->len, FILES_TO_NAME); i++) {
        buf_addf(&text, "%s %s (", i ? "," : "", tree->entries[i].path);
        number_add_bytes(&text, tree->entries[i].size);
        buf_addc(&text, ')');
    }
    return error_set(err, ERR_INVALID, "%s", text.data);
}

/* Both what the path leads to and, should it be a link, that link. */
static void leave_out(struct chooser *chooser, const char *path)
{
    AUTO_FREE char *absolute =
        path[0] == '/' ? xstrdup(path) : xasprintf("%s/%s", chooser->folder, path);
    char *real = realpath(absolute, NULL);
    if (real)
        strlist_push(&chooser->left_out, real);
    AUTO_FREE char *copy = xstrdup(absolute);
    AUTO_FREE char *parent = realpath(dirname(copy), NULL);
    if (parent)
        strlist_addf(&chooser->left_out, "%s/%s", parent, basename(absolute));
}

/* Others in the namespace can read what is sent, and a home folder holds keys. */
static int refuse_home(const char *folder, struct error *err)
{
    const char *given = getenv("HOME");
    AUTO_FREE char *home = given ? realpath(given, NULL) : NULL;
    AUTO_FREE char *rules = xasprintf("%s/.droverignore", folder);
    if (!text_equal(folder, home) || access(rules, F_OK) == 0)
        return 0;
    return error_set(err, ERR_INVALID,
                     "%s would be sent to the cluster, but it is your home folder, which may hold "
                     "keys; work in a folder of its own, or list what stays in .droverignore",
                     folder);
}

int snapshot_list(const char *folder, struct spec *spec, struct tree *tree, struct error *err)
{
    AUTO_FREE char *runs_dir = NULL;
    if (home_runs_dir(&runs_dir, err) < 0 || (spec->on_cluster && refuse_home(folder, err) < 0))
        return -1;
    struct chooser chooser = { folder, .spec = spec };
    leave_out(&chooser, runs_dir);
    AUTO_FREE char *cache = cache_locate();
    if (cache)
        leave_out(&chooser, cache);
    for (size_t i = 0; i < spec->volume_count && spec->on_cluster; i++)
        if (spec->volumes[i].local)
            leave_out(&chooser, spec->volumes[i].local);
    if (spec->storage.volume && !spec->on_cluster) {
        AUTO_FREE char *stored =
            xasprintf("%s/%s", spec->storage.volume->local, spec->storage.path);
        leave_out(&chooser, stored);
    }
    for (size_t len = find_repository(folder); len <= strlen(folder); len++)
        if (folder[len] == '/' || folder[len] == '\0')
            read_rules(&chooser.ignore, folder, len);
    int result = tree_scan(folder, (struct tree_filter){ choose, &chooser }, tree, err);
    ignore_free(&chooser.ignore);
    strlist_free(&chooser.left_out);
    free(chooser.opened);
    if (result < 0)
        return error_wrap(err, spec->on_cluster ? "copy the code" : "isolate");
    if (spec->on_cluster) {
        tree_relate_links(tree, folder);
        warn_of_links(tree, &spec->warnings);
    }
    return check_size(folder, spec->on_cluster, tree, err);
}
