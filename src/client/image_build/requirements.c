#include "client/image_build/requirements.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/file_tree.h"
#include "base/fs.h"
#include "base/item_list.h"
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

/* Reading gigabytes of wheels would spoil a quick rebuild. */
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

static char *locate(const char *folder, const char *place)
{
    const char *path = text_after(place, "file://");
    return item_list_locate(folder, path ? path : place);
}

static void hash_wheels_in(const struct reader *reader, const char *folder, const char *place)
{
    AUTO_FREE char *path = locate(folder, place);
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error remote;
    if (fs_list(path, &names, &remote) < 0)
        return;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *wheel = xasprintf("%s/%s", path, names.items[i]);
        if (strstr(names.items[i], ".whl"))
            hash_archive(reader, wheel);
    }
}

/* The value, if the line is this option in either spelling. */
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
    char *place = at && strstr(at, "file:") ? strstr(at, "file:") : line;
    place[strcspn(place, "[;" BLANKS)] = '\0';
    AUTO_FREE char *path = locate(reader->folder, place);
    struct stat info;
    if ((place[0] == '.' || strchr(place, '/')) && stat(path, &info) == 0 && S_ISDIR(info.st_mode))
        return refuse_project(err);
    hash_archive(reader, path);
    return 0;
}

/* An included file is found from the one that names it. For links pip tries that too. */
static int read_line(struct reader *reader, const char *beside, char *line, struct error *err)
{
    const char *included = option_value(line, "-r", "--requirement");
    included = included ? included : option_value(line, "-c", "--constraint");
    const char *links = option_value(line, "-f", "--find-links");
    if (included && !strstr(included, "://") && !strstr(included, "${")) {
        AUTO_FREE char *path = item_list_locate(beside, included);
        return read_file(reader, path, err);
    }
    if (links) {
        hash_wheels_in(reader, beside, links);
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

/* As pip does, it leaves a variable that is not set as it stands. A secret is left too. */
static char *fill_in(const struct reader *reader, const char *line)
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
    AUTO_FREE char *beside = xstrndup(path, (size_t)(strrchr(path, '/') - path));
    char *rest = text.data;
    for (size_t number = 1; rest; number++) {
        AUTO_FREE char *line = fill_in(reader, trim(strsep(&rest, "\n")));
        sha256_add_text(reader->hash, line);
        if (*line && read_line(reader, beside, line, err) < 0)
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

/* Such a variable is its option, once for each of its words. */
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
    AUTO_FREE char *path = item_list_locate(folder, spec->build.requirements);
    hash_variables(&reader);
    if (read_variable(&reader, "PIP_FIND_LINKS", "--find-links", err) == 0 &&
        read_variable(&reader, "PIP_CONSTRAINT", "--constraint", err) == 0 &&
        read_file(&reader, path, err) == 0)
        return 0;
    AUTO_FREE char *cause = xstrdup(err->message);
    return spec_refuse(spec, "build.requirements", err, "%s", cause);
}
