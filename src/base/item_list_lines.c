/* item_list_lines(), which accepts the encodings and line ends that editors and shells produce. */
#include "base/item_list.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"

#define BYTE_ORDER_MARK 0xfeff
#define LONGEST_LINE (2 * ITEM_MAX_BYTES) /* before it is trimmed */

enum encoding {
    UTF_8,
    UTF_16_LITTLE,
    UTF_16_BIG,
};

struct reader {
    FILE *file;
    enum encoding encoding;
    bool after_return;
};

static enum encoding read_encoding(FILE *file)
{
    int first = getc(file);
    int second = getc(file);
    if (first == 0xff && second == 0xfe)
        return UTF_16_LITTLE;
    if (first == 0xfe && second == 0xff)
        return UTF_16_BIG;
    return UTF_8;
}

/* Returns a byte of UTF-8, a code unit of UTF-16, or EOF. A truncated unit reads as NUL, which
 * makes the line invalid. */
static int read_unit(const struct reader *reader)
{
    int first = getc_unlocked(reader->file);
    if (first == EOF || reader->encoding == UTF_8)
        return first;
    int second = getc_unlocked(reader->file);
    if (second == EOF)
        return 0;
    return reader->encoding == UTF_16_BIG ? first << 8 | second : second << 8 | first;
}

/* Appends the character that starts with `unit`, as UTF-8. An unpaired surrogate stays invalid. */
static void add_character(const struct reader *reader, int unit, struct buf *line)
{
    uint32_t code = (uint32_t)unit;
    if (reader->encoding == UTF_8) {
        buf_addc(line, (char)code);
        return;
    }
    if (code >= 0xd800 && code < 0xdc00) {
        int low = read_unit(reader);
        if (low >= 0xdc00 && low < 0xe000)
            code = 0x10000 + ((code - 0xd800) << 10) + ((uint32_t)low - 0xdc00);
    }
    char text[TEXT_LONGEST_CHARACTER];
    buf_add(line, text, text_encode(code, text));
}

/* Returns false at the end of the file. Stops early in a line that is too long to be an item. */
static bool read_line(struct reader *reader, struct buf *line)
{
    buf_set_len(line, 0);
    while (line->len <= LONGEST_LINE) {
        int unit = read_unit(reader);
        bool completes_return = unit == '\n' && reader->after_return;
        reader->after_return = unit == '\r';
        if (unit == EOF)
            return line->len > 0;
        if (unit != '\r' && unit != '\n')
            add_character(reader, unit, line);
        else if (!completes_return)
            break;
    }
    return true;
}

/* The byte order mark counts as blank, because concatenated files can have one on any line. */
static bool is_blank(uint32_t code)
{
    return code == ' ' || (code >= '\t' && code <= '\r') || code == 0xa0 ||
           (code >= 0x2000 && code <= 0x200a) || code == 0x3000 || code == BYTE_ORDER_MARK;
}

/* Trims the line. Returns NULL, or a message with what is wrong and the remedy. */
static const char *make_item(struct buf *line)
{
    static const char too_long[] = "over the limit of 64 KiB for an item; put one on each line, "
                                   "and keep large data in files";
    if (line->len > LONGEST_LINE)
        return too_long;
    size_t start = 0;
    size_t end = 0;
    for (size_t at = 0, size; at < line->len; at += size) {
        uint32_t code;
        size = text_decode(line->data + at, line->len - at, &code);
        if (size == 0 || code == 0)
            return "not UTF-8 text; save the list as UTF-8";
        if (is_blank(code))
            continue;
        start = end == 0 ? at : start;
        end = at + size;
    }
    buf_set_len(line, end);
    buf_drop(line, start);
    return line->len > ITEM_MAX_BYTES ? too_long : NULL;
}

static int unreadable(const char *path, const char *cause, struct error *err)
{
    return error_set(err, ERR_INVALID, "cannot read %s: %s; check the path%s", path, cause,
                     *path == '/' ? "" : ", which starts from the file's folder");
}

int item_list_lines(const char *folder, const char *path, item_list_fn *visit, void *context,
                    struct error *err)
{
    AUTO_FREE char *location = path_resolve(folder, path);
    struct stat status;
    if (stat(location, &status) == 0 && !S_ISREG(status.st_mode))
        return unreadable(path, "not a regular file", err);
    AUTO(fclose) FILE *file = fopen(location, "re");
    if (!file)
        return unreadable(path, strerror(errno), err);

    struct reader reader = { file, read_encoding(file), false };
    if (reader.encoding == UTF_8 && fseek(file, 0, SEEK_SET) < 0)
        return unreadable(path, strerror(errno), err);
    AUTO(buf_free) struct buf line = { 0 };
    bool found = false;
    for (int64_t number = 1; read_line(&reader, &line) && !ferror(file); number++) {
        const char *problem = make_item(&line);
        if (problem)
            return error_set(err, ERR_INVALID, "%s:%" PRId64 ": %s", path, number, problem);
        if (line.len > 0 && visit(context, line.data, err) < 0)
            return -1;
        found = found || line.len > 0;
    }
    if (ferror(file))
        return unreadable(path, strerror(errno), err);
    return found ? 0 : error_set(err, ERR_INVALID, "%s has no items; put one on each line", path);
}
