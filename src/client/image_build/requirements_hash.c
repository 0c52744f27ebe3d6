#include "client/image_build/requirements_hash.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/file_tree.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"

#define MAX_FILE_BYTES (4 * MIB)
#define MAX_FILES 100
#define BLANKS " \t\r"

struct reader {
    const char *folder; /* where pip runs */
    const struct strlist *secrets;
    struct sha256 *hash;
    int files;
};

static int read_file(struct reader *reader, const char *path, struct error *err);

/* Hashes the name, size and time only, since reading gigabytes of wheels would slow every
 * rebuild. */
static void hash_archive(const struct reader *reader, const char *path)
{
    struct stat info;
    struct tree_entry entry = { 0 };
    if (stat(path, &info) < 0 || !S_ISREG(info.st_mode))
        return;
    tree_describe_file(&info, &entry);
    AUTO_FREE char *text =
        xasprintf("%s %" PRId64 " %" PRId64, strrchr(path, '/'), entry.size, entry.modified_ns);
    sha256_add_text(reader->hash, text);
}

static char *locate(const char *folder, const char *location)
{
    const char *path = text_after(location, "file://");
    return path_resolve(folder, path ? path : location);
}

static void hash_wheels_in(const struct reader *reader, const char *folder, const char *location)
{
    AUTO_FREE char *path = locate(folder, location);
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error ignored;
    if (fs_list(path, &names, &ignored) < 0)
        return;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *wheel = xasprintf("%s/%s", path, names.items[i]);
        if (strstr(names.items[i], ".whl"))
            hash_archive(reader, wheel);
    }
}

/* Returns the option's value if the line is that option in its short or long form, or else NULL. */
static const char *option_value(const char *line, const char *letter, const char *name)
{
    const char *rest = text_after(line, letter) ? text_after(line, letter) : text_after(line, name);
    return rest ? rest + strspn(rest, BLANKS "=") : NULL;
}

static int refuse_project(struct error *err)
{
    return error_set(err, ERR_INVALID,
                     "a project's folder cannot be installed for another machine; remove the line, "
                     "since the file's folder is in the image anyway, or name a wheel");
}

static int read_requirement(const struct reader *reader, char *line, struct error *err)
{
    char *at = strchr(line, '@');
    char *location = at && strstr(at, "file:") ? strstr(at, "file:") : line;
    location[strcspn(location, "[;" BLANKS)] = '\0';
    AUTO_FREE char *path = locate(reader->folder, location);
    struct stat info;
    if ((location[0] == '.' || strchr(location, '/')) && stat(path, &info) == 0 &&
        S_ISDIR(info.st_mode))
        return refuse_project(err);
    hash_archive(reader, path);
    return 0;
}

/* pip finds an included file relative to the file that names it. For --find-links it tries both
 * that folder and its working folder. */
static int read_line(struct reader *reader, const char *file_dir, char *line, struct error *err)
{
    const char *included = option_value(line, "-r", "--requirement");
    included = included ? included : option_value(line, "-c", "--constraint");
    const char *links = option_value(line, "-f", "--find-links");
    if (included && !strstr(included, "://") && !strstr(included, "${")) {
        AUTO_FREE char *path = path_resolve(file_dir, included);
        return read_file(reader, path, err);
    }
    if (links) {
        hash_wheels_in(reader, file_dir, links);
        hash_wheels_in(reader, reader->folder, links);
    }
    if (option_value(line, "-e", "--editable"))
        return refuse_project(err);
    return line[0] == '-' ? 0 : read_requirement(reader, line, err);
}

static char *trim(char *line)
{
    line += strspn(line, BLANKS);
    size_t len = 0;
    while (line[len] && !(line[len] == '#' && (len == 0 || strchr(BLANKS, line[len - 1]))))
        len++;
    while (len > 0 && strchr(BLANKS, line[len - 1]))
        len--;
    line[len] = '\0';
    return line;
}

/* Like pip, this leaves an unset variable unexpanded. It does the same for a secret. */
static char *expand_variables(const struct reader *reader, const char *line)
{
    struct buf filled = { 0 };
    for (const char *start; (start = strstr(line, "${")) && strchr(start, '}');) {
        const char *end = strchr(start, '}') + 1;
        AUTO_FREE char *name =
            xstrndup(start + strlen("${"), (size_t)(end - start) - strlen("${}"));
        const char *value = strlist_has(reader->secrets, name) ? NULL : getenv(name);
        buf_add(&filled, line, (size_t)((value ? start : end) - line));
        buf_adds(&filled, value ? value : "");
        line = end;
    }
    buf_adds(&filled, line);
    return buf_steal(&filled);
}

static int read_file(struct reader *reader, const char *path, struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    if (++reader->files > MAX_FILES)
        return error_set(err, ERR_INVALID, "more than %d files include one another", MAX_FILES);
    if (fs_read(path, MAX_FILE_BYTES, &text, err) < 0)
        return -1;
    struct digest digest = sha256_of(buf_str(&text), text.len);
    sha256_add_text(reader->hash, digest.text);
    AUTO_FREE char *file_dir = xstrndup(path, (size_t)(strrchr(path, '/') - path));
    char *rest = text.data;
    for (size_t number = 1; rest; number++) {
        AUTO_FREE char *line = expand_variables(reader, trim(strsep(&rest, "\n")));
        sha256_add_text(reader->hash, line);
        if (*line && read_line(reader, file_dir, line, err) < 0)
            return reader->files > MAX_FILES
                       ? -1
                       : error_wrap(err, "%s:%zu", strrchr(path, '/') + 1, number);
    }
    return 0;
}

static void hash_variables(const struct reader *reader)
{
    AUTO(strlist_free) struct strlist entries = { 0 };
    for (char **entry = environ; *entry; entry++) {
        AUTO_FREE char *name = xstrndup(*entry, strcspn(*entry, "="));
        if (text_after(name, "PIP_") && !strlist_has(reader->secrets, name))
            strlist_add(&entries, *entry);
    }
    strlist_sort(&entries);
    for (size_t i = 0; i < entries.len; i++)
        sha256_add_text(reader->hash, entries.items[i]);
}

/* pip treats the variable as `option`, given once for each word of its value. */
static int read_variable(struct reader *reader, const char *name, const char *option,
                         struct error *err)
{
    const char *value = strlist_has(reader->secrets, name) ? NULL : getenv(name);
    AUTO_FREE char *words = value ? xstrdup(value) : NULL;
    char *rest = words;
    for (const char *word; (word = strsep(&rest, BLANKS "\n"));) {
        AUTO_FREE char *line = xasprintf("%s %s", option, word);
        if (*word && read_line(reader, reader->folder, line, err) < 0)
            return error_wrap(err, "%s", name);
    }
    return 0;
}

int requirements_hash(const struct spec *spec, const char *folder, struct sha256 *hash,
                      struct error *err)
{
    struct reader reader = { folder, &spec->secrets, hash, 0 };
    AUTO_FREE char *path = path_resolve(folder, spec->build.requirements);
    hash_variables(&reader);
    if (read_variable(&reader, "PIP_FIND_LINKS", "--find-links", err) == 0 &&
        read_variable(&reader, "PIP_CONSTRAINT", "--constraint", err) == 0 &&
        read_file(&reader, path, err) == 0)
        return 0;
    AUTO_FREE char *cause = xstrdup(err->message);
    return spec_refuse(spec, "build.requirements", err, "%s", cause);
}
