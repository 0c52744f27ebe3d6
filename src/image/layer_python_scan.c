#include "image/layer_python_scan.h"

#include <archive.h>
#include <archive_entry.h>
#include <fnmatch.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"

#define BLOCK_BYTES (256 * KIB)
#define MAX_RECORDED_FILES 20000
#define MAX_LIBC_BYTES (32 * MIB)
#define MAX_LINKS 16
#define MAX_MINOR 999
#define MUSL_MINOR 2 /* musl's files carry no version, and it has been 1.2 since 2020 */
#define WHITEOUT ".wh."
#define OPAQUE ".wh..wh..opq"

DEFINE_AUTO(struct archive, archive_read_free)

/* `contents` maps each path that matches one of these patterns to its link target, to glibc's minor
 * version, or else to true. */
static const char *const interesting[] = {
    "*/python",    "*/python3",     "*/python3.[0-9]",  "*/python3.[0-9][0-9]",   "*.dist-info",
    "*/libc.so.6", "*/libc-2.*.so", "*/ld-musl-*.so.1", "*/lib*/python3.*/os.py",
};

static bool matches(const char *path, const char *pattern)
{
    return fnmatch(pattern, path, 0) == 0;
}

static bool is_interesting(const char *path)
{
    for (size_t i = 0; i < ARRAY_LEN(interesting); i++)
        if (matches(path, interesting[i]))
            return true;
    return false;
}

/* Returns the normalized absolute path that `path` leads to from `folder`. */
static char *resolve(const char *folder, const char *path)
{
    AUTO_FREE char *whole = xasprintf("%s/%s", path[0] == '/' ? "" : folder, path);
    struct buf clean = { 0 };
    char *rest = whole;
    for (const char *part; (part = strsep(&rest, "/"));) {
        if (text_equal(part, "..") && clean.len > 0)
            buf_set_len(&clean, (size_t)(strrchr(clean.data, '/') - clean.data));
        else if (*part && !text_equal(part, ".") && !text_equal(part, ".."))
            buf_addf(&clean, "/%s", part);
    }
    buf_adds(&clean, clean.len ? "" : "/");
    return buf_steal(&clean);
}

static char *folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return xstrndup(path, slash ? (size_t)(slash - path) : 0);
}

static int number_at(const char *text)
{
    long number = strtol(text, NULL, 10);
    return number > 0 && number <= MAX_MINOR ? (int)number : 0;
}

static void remove_tree(json_t *contents, const char *path)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(contents, next, key, value)
    {
        if (path_within(key, path))
            json_object_del(contents, key);
    }
}

/* glibc holds the name of each symbol version, and the newest is at most the library's version. */
static int read_glibc_minor(struct archive *archive)
{
    static const char mark[] = "GLIBC_2.";
    AUTO(buf_free) struct buf bytes = { 0 };
    for (la_ssize_t got = 1; got > 0 && bytes.len < MAX_LIBC_BYTES;) {
        got = archive_read_data(archive, buf_reserve(&bytes, BLOCK_BYTES), BLOCK_BYTES);
        buf_set_len(&bytes, bytes.len + (size_t)MAX(got, 0));
    }
    int minor = 0;
    const char *end = bytes.data + bytes.len;
    for (const char *at = bytes.data; (at = memmem(at, (size_t)(end - at), mark, strlen(mark)));) {
        at += strlen(mark);
        minor = MAX(minor, number_at(at));
    }
    return minor;
}

static json_t *describe_entry(struct archive *archive, struct archive_entry *entry,
                              const char *path)
{
    const char *name = strrchr(path, '/');
    AUTO_FREE char *folder = folder_of(path);
    const char *symlink_target = archive_entry_symlink(entry);
    const char *target = symlink_target ? symlink_target : archive_entry_hardlink(entry);
    if (text_after(name, "/libc-2."))
        return json_integer(number_at(text_after(name, "/libc-2.")));
    if (target) {
        AUTO_FREE char *resolved = resolve(symlink_target ? folder : "", target);
        return json_text(resolved);
    }
    return text_equal(name, "/libc.so.6") ? json_integer(read_glibc_minor(archive)) : json_true();
}

/* A whiteout deletes only from the layers below. */
static void record_entry(json_t *below, json_t *own, struct archive *archive,
                         struct archive_entry *entry)
{
    const char *given = archive_entry_pathname(entry);
    AUTO_FREE char *path = resolve("", given ? given : "");
    const char *name = strrchr(path, '/') + 1;
    if (text_after(name, WHITEOUT)) {
        AUTO_FREE char *folder = folder_of(path);
        AUTO_FREE char *deleted = xasprintf("%s/%s", folder, name + strlen(WHITEOUT));
        remove_tree(below, text_equal(name, OPAQUE) ? folder : deleted);
    } else if (is_interesting(path) &&
               json_object_size(below) + json_object_size(own) < MAX_RECORDED_FILES) {
        json_object_set_new(own, path, describe_entry(archive, entry, path));
    }
}

int layer_scan_read_layer(json_t *contents, int fd, struct error *err)
{
    AUTO(archive_read_free) struct archive *archive = archive_read_new();
    AUTO_JSON json_t *own = json_object();
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_format_empty(archive);
    int result = archive_read_open_fd(archive, fd, BLOCK_BYTES);
    for (struct archive_entry *entry; result == ARCHIVE_OK || result == ARCHIVE_WARN;) {
        result = archive_read_next_header(archive, &entry);
        if (result == ARCHIVE_OK || result == ARCHIVE_WARN)
            record_entry(contents, own, archive, entry);
    }
    if (result != ARCHIVE_EOF)
        return error_set(err, ERR_INVALID, "one of its layers is no tar archive: %s",
                         archive_error_string(archive) ? archive_error_string(archive) : "damaged");
    json_object_update(contents, own);
    return 0;
}

/* Only /lib and /usr/lib count: programs do not load other copies, such as that in a conda
 * compiler's sysroot. glibc wins over musl, because Debian's musl package is installed next to
 * it. */
struct image_libc layer_scan_libc(const json_t *contents)
{
    struct image_libc found = { 0 };
    bool has_musl = false;
    const char *path;
    json_t *value;
    json_object_foreach ((json_t *)contents, path, value) {
        if (!text_after(path, "/lib") && !text_after(path, "/usr/lib"))
            continue;
        has_musl |= matches(path, "*/ld-musl-*");
        found.minor = MAX(found.minor, (int)MIN(json_integer_value(value), MAX_MINOR));
    }
    return found.minor == 0 && has_musl ? (struct image_libc){ true, MUSL_MINOR } : found;
}

/* Finds the version of a Python whose name has none, from the standard library in its prefix. */
static int find_library_minor(const json_t *contents, const char *program)
{
    AUTO_FREE char *prefix = resolve(program, "../../lib");
    int minor = 0;
    const char *path;
    json_t *value;
    json_object_foreach ((json_t *)contents, path, value)
        if (text_after(path, prefix) && matches(path, "*/python3.*/os.py"))
            minor = MAX(minor, number_at(strstr(path, "/python3.") + strlen("/python3.")));
    return minor;
}

static int find_minor(const json_t *contents, const char *path)
{
    for (int links = 0; links < MAX_LINKS; links++) {
        const char *name = strrchr(path, '/');
        const char *digits = name ? text_after(name, "/python3.") : NULL;
        const json_t *entry = json_object_get(contents, path);
        if (digits)
            return number_at(digits);
        if (!json_is_string(entry))
            return entry ? find_library_minor(contents, path) : 0;
        path = json_string_value(entry);
    }
    return 0;
}

char *layer_scan_find_python(const json_t *contents, const char *path, int *minor)
{
    static const char *const names[] = { "python3", "python" };
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        AUTO_FREE char *folders = xstrdup(path);
        char *rest = folders;
        for (const char *folder; (folder = strsep(&rest, ":"));) {
            AUTO_FREE char *program = resolve(folder, names[i]);
            *minor = find_minor(contents, program);
            if (*minor > 0)
                return STEAL(program);
        }
    }
    return NULL;
}

void layer_scan_list_packages(const json_t *contents, struct strlist *out)
{
    const char *path;
    json_t *value;
    json_object_foreach ((json_t *)contents, path, value) {
        AUTO_FREE char *folder = folder_of(path);
        if (matches(path, "*.dist-info") && matches(folder, "*-packages"))
            strlist_add(out, path + strlen(folder) + 1);
    }
}
