#include "term/terminal.h"

#include <errno.h>
#include <langinfo.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/text.h"

#define RESET "\x1b[0m"

static int stdout_errno;

__attribute__((format(printf, 3, 0))) static void add_styled(struct buf *out, enum style style,
                                                             const char *format, va_list args)
{
    AUTO(buf_free) struct buf text = { 0 };
    buf_vaddf(&text, format, args);
    if (style != STYLE_PLAIN)
        buf_addf(out, "\x1b[%dm", style);
    text_add_printable(out, text.data, text.len);
    if (style != STYLE_PLAIN)
        buf_adds(out, RESET);
}

void terminal_add(struct buf *out, enum style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_styled(out, style, format, args);
    va_end(args);
}

/* Returns the length of the style sequence that starts `text`, or 0. */
static size_t style_length(const char *text)
{
    if (text[0] != '\x1b' || text[1] != '[')
        return 0;
    size_t len = 2 + strspn(text + 2, "0123456789");
    return text[len] == 'm' ? len + 1 : 0;
}

bool terminal_has_color(FILE *stream)
{
    const char *no_color = getenv("NO_COLOR");
    return terminal_is_live(stream) && !(no_color && *no_color);
}

void terminal_flush(FILE *stream)
{
    fflush(stream);
    if (stream == stdout && ferror(stream) && !stdout_errno)
        stdout_errno = errno;
}

int terminal_stdout_errno(void)
{
    return stdout_errno;
}

void terminal_write(FILE *stream, const struct buf *text)
{
    bool colored = terminal_has_color(stream);
    AUTO(buf_free) struct buf plain = { 0 };
    for (const char *rest = buf_str(text); *rest && !colored;) {
        size_t skipped = style_length(rest);
        size_t len = skipped ? 0 : 1 + strcspn(rest + 1, "\x1b");
        buf_add(&plain, rest, len);
        rest += skipped + len;
    }
    fputs(buf_str(colored ? text : &plain), stream);
    terminal_flush(stream);
}

void terminal_print_notice(enum style style, const char *label, const char *format, ...)
{
    AUTO(buf_free) struct buf line = { 0 };
    terminal_add(&line, style, "%s", label);
    va_list args;
    va_start(args, format);
    add_styled(&line, STYLE_PLAIN, format, args);
    va_end(args);
    buf_addc(&line, '\n');
    terminal_write(stderr, &line);
}

void terminal_warn_all(const struct strlist *warnings)
{
    for (size_t i = 0; i < warnings->len; i++)
        terminal_print_notice(STYLE_YELLOW, "warning: ", "%s", warnings->items[i]);
}

void terminal_print_json(const json_t *value)
{
    AUTO_FREE char *text = json_format(value);
    puts(text);
}

bool terminal_is_live(FILE *stream)
{
    return isatty(fileno(stream)) && !text_equal(getenv("TERM"), "dumb");
}

bool terminal_has_unicode(void)
{
    return text_equal(nl_langinfo(CODESET), "UTF-8");
}

struct terminal_size terminal_size(FILE *stream)
{
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) < 0 || size.ws_col == 0 || size.ws_row == 0)
        return (struct terminal_size){ 80, 24 };
    return (struct terminal_size){ size.ws_col, size.ws_row };
}

/* Walks the line while it fits in `columns`. Returns the bytes passed, and their width. */
static size_t measure(const char *line, size_t columns, size_t *width)
{
    size_t len = strlen(line);
    size_t at = 0;
    for (*width = 0; at < len;) {
        if (line[at] >= ' ' && line[at] <= '~' && *width < columns) {
            ++*width;
            at++;
            continue;
        }
        uint32_t c = 0;
        size_t styled = style_length(line + at);
        size_t size = styled ? styled : MAX(text_decode(line + at, len - at, &c), 1);
        size_t cells = styled ? 0 : (size_t)abs(wcwidth((wchar_t)c));
        if (*width + cells > columns)
            break;
        *width += cells;
        at += size;
    }
    return at;
}

size_t terminal_width(const char *line)
{
    size_t width;
    measure(line, SIZE_MAX, &width);
    return width;
}

void terminal_add_clipped(struct buf *out, const char *line, size_t columns)
{
    size_t width;
    if (line[measure(line, columns, &width)] == '\0') {
        buf_adds(out, line);
    } else if (columns > 0) {
        buf_add(out, line, measure(line, columns - 1, &width));
        buf_adds(out, terminal_has_unicode() ? "…" RESET : "~" RESET);
    }
}
