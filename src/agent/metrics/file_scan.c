#include "agent/metrics/file_scan.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/metrics/file_classifier.h"
#include "base/fs.h"

#define MAX_DEPTH 12

struct scan_result {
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
                                size_t limit)
{
    sort_by_version(names);
    for (size_t i = 0; names->len <= limit && i < names->len && paths->len < FILE_SCAN_MAX_FILES;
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

/* Avoids a stat() for each file, so that a folder with very many files stays cheap. */
static void list_folder(const char *root, const char *prefix, int depth,
                        struct scan_result *scan_result)
{
    AUTO_FREE char *path = xasprintf("%s/%s", root, prefix);
    AUTO(closedir) DIR *folder = opendir(path);
    AUTO(strlist_free) struct strlist subfolders = { 0 };
    AUTO(strlist_free) struct strlist by_format = { 0 };
    AUTO(strlist_free) struct strlist by_name = { 0 };
    AUTO(strlist_free) struct strlist events = { 0 };
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        unsigned char type = type_of(folder, entry);
        enum file_hint hint = type == DT_REG ? file_classifier_hint(entry->d_name) : HINT_NEVER;
        struct strlist *names = hint == HINT_EVENTS ? &events
                                : hint == HINT_NAME ? &by_name
                                                    : &by_format;
        if (hint != HINT_NEVER && names->len < FILE_SCAN_MAX_FILES)
            strlist_add(names, entry->d_name);
        if (type == DT_DIR && depth < MAX_DEPTH && file_classifier_accepts_folder(entry->d_name))
            strlist_addf(&subfolders, "%s%s/", prefix, entry->d_name);
    }
    add_unless_too_many(&scan_result->by_name, prefix, &events, FILE_SCAN_MAX_FILES);
    add_unless_too_many(&scan_result->by_name, prefix, &by_name, FILE_SCAN_MAX_BY_NAME);
    add_unless_too_many(&scan_result->by_format, prefix, &by_format, FILE_SCAN_MAX_BY_FORMAT);
    sort_by_version(&subfolders);
    for (size_t i = 0; i < subfolders.len; i++)
        list_folder(root, subfolders.items[i], depth + 1, scan_result);
}

void file_scan_list(const char *root, struct strlist *paths)
{
    struct scan_result scan_result = { 0 };
    list_folder(root, "", 0, &scan_result);
    strlist_add_all(paths, &scan_result.by_name);
    strlist_add_all(paths, &scan_result.by_format);
    strlist_free(&scan_result.by_name);
    strlist_free(&scan_result.by_format);
}
