#include "agent/metrics/file_scan.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/metrics/file_classifier.h"
#include "base/fs.h"

#define DEEPEST_FOLDER 12

struct findings {
    struct strlist by_name;
    struct strlist by_format;
};

static int compare_versions(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static void sort_by_version(struct strlist *names)
{
    if (names->len > 0)
        qsort((void *)names->items, names->len, sizeof(char *), compare_versions);
}

static void add_unless_too_many(struct strlist *paths, const char *prefix, struct strlist *names,
                                size_t most)
{
    sort_by_version(names);
    for (size_t i = 0; names->len <= most && i < names->len && paths->len < FILE_SCAN_MAX_FILES;
         i++)
        strlist_addf(paths, "%s%s", prefix, names->items[i]);
}

static unsigned char type_of(DIR *folder, const struct dirent *entry)
{
    struct stat info;
    if (entry->d_type != DT_UNKNOWN ||
        fstatat(dirfd(folder), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return entry->d_type;
    return IFTODT(info.st_mode);
}

/* It looks up no file, so that a folder of very many costs little. */
static void list_folder(const char *root, const char *prefix, int depth, struct findings *findings)
{
    AUTO_FREE char *path = xasprintf("%s/%s", root, prefix);
    AUTO(closedir) DIR *folder = opendir(path);
    AUTO(strlist_free) struct strlist inner = { 0 };
    AUTO(strlist_free) struct strlist by_format = { 0 };
    AUTO(strlist_free) struct strlist by_name = { 0 };
    AUTO(strlist_free) struct strlist events = { 0 };
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        unsigned char type = type_of(folder, entry);
        enum file_classifier_hint hint =
            type == DT_REG ? file_classifier_of_name(entry->d_name) : HINT_NEVER;
        struct strlist *names = hint == HINT_EVENTS ? &events
                                : hint == HINT_NAME ? &by_name
                                                    : &by_format;
        if (hint != HINT_NEVER && names->len < FILE_SCAN_MAX_FILES)
            strlist_add(names, entry->d_name);
        if (type == DT_DIR && depth < DEEPEST_FOLDER && file_classifier_of_folder(entry->d_name))
            strlist_addf(&inner, "%s%s/", prefix, entry->d_name);
    }
    add_unless_too_many(&findings->by_name, prefix, &events, FILE_SCAN_MAX_FILES);
    add_unless_too_many(&findings->by_name, prefix, &by_name, FILE_SCAN_MAX_BY_NAME);
    add_unless_too_many(&findings->by_format, prefix, &by_format, FILE_SCAN_MAX_BY_FORMAT);
    sort_by_version(&inner);
    for (size_t i = 0; i < inner.len; i++)
        list_folder(root, inner.items[i], depth + 1, findings);
}

void file_scan_list(const char *root, struct strlist *paths)
{
    struct findings findings = { 0 };
    list_folder(root, "", 0, &findings);
    strlist_add_all(paths, &findings.by_name);
    strlist_add_all(paths, &findings.by_format);
    strlist_free(&findings.by_name);
    strlist_free(&findings.by_format);
}
