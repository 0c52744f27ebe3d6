#include "cli/view/log_printer.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/number.h"
#include "term/ansi_filter.h"
#include "term/terminal.h"
#include "wire/log_chunk.h"

#define LAST_LINES_BYTES ((size_t)(16 * KIB))
#define LONGEST_QUOTED_LINE 400

typedef void piece_fn(void *context, const struct log_cursor *before,
                      const struct log_chunk *piece);

static int read_pieces(struct client *client, struct log_cursor *cursor, piece_fn *visit,
                       void *context, struct error *err)
{
    /* A task can print faster than it is read, so this stops where the log ended at first. */
    struct log_cursor end = { .attempt = -1 };
    do {
        json_t *request =
            json_pack("{sI sI sI}", "task", (json_int_t)cursor->task, "attempt",
                      (json_int_t)cursor->attempt, "position", (json_int_t)cursor->position);
        if (client_call(client, "log", request, err) < 0)
            return -1;
        if (end.attempt < 0) {
            end.attempt = json_get_int(client->answer, "attempt");
            end.position = json_get_int(client->answer, "position");
            cursor->finished = json_get_bool(client->answer, "finished");
        }
        for (struct codec codec = { .in = client->attachment }; codec.in.len > 0;) {
            struct log_chunk piece = { 0 };
            log_chunk_code(&codec, &piece);
            if (codec.failed)
                return error_set(err, ERR_SYSTEM, "a bad answer arrived");
            visit(context, cursor, &piece);
            cursor->attempt = piece.attempt;
            cursor->position = piece.position + (int64_t)piece.data.len;
        }
    } while (client->attachment.len > 0 &&
             (cursor->attempt < end.attempt ||
              (cursor->attempt == end.attempt && cursor->position < end.position)));
    return 0;
}

static struct outlet outlet_new(FILE *stream)
{
    return (struct outlet){ stream, .filtered = stream && isatty(fileno(stream)) };
}

struct log_printer log_printer_new(FILE *output, FILE *errors)
{
    return (struct log_printer){ .outlets = { outlet_new(output), outlet_new(errors) } };
}

static void end_line(struct outlet *outlet)
{
    if (outlet->mid_line)
        fputc('\n', outlet->stream);
    outlet->mid_line = false;
}

void log_printer_pause(struct log_printer *printer)
{
    for (size_t i = 0; i < ARRAY_LEN(printer->outlets); i++) {
        struct outlet *outlet = &printer->outlets[i];
        if (outlet->filtered || outlet->stream == stderr)
            end_line(outlet);
        if (outlet->stream)
            fflush(outlet->stream);
    }
}

static void write_out(const struct log_printer *printer, struct outlet *outlet, int64_t task,
                      struct bytes data)
{
    AUTO(buf_free) struct buf safe = { 0 };
    if (outlet->filtered) {
        buf_add(&outlet->held, data.data, data.len);
        ansi_filter_pass(&outlet->held, true, &safe);
        data = (struct bytes){ safe.data, safe.len };
    }
    if (task != outlet->task)
        end_line(outlet);
    outlet->task = task;
    while (data.len > 0) {
        const char *newline = printer->labelled ? memchr(data.data, '\n', data.len) : NULL;
        size_t len = newline ? (size_t)(newline - data.data) + 1 : data.len;
        if (printer->labelled && !outlet->mid_line)
            fprintf(outlet->stream, "[%" PRId64 "] ", task);
        fwrite(data.data, 1, len, outlet->stream);
        outlet->mid_line = data.data[len - 1] != '\n';
        data = (struct bytes){ data.data + len, data.len - len };
    }
    fflush(outlet->stream);
}

static void print_piece(void *context, const struct log_cursor *before,
                        const struct log_chunk *piece)
{
    struct log_printer *printer = context;
    bool same_attempt = piece->attempt == before->attempt;
    int64_t missing = piece->position - (same_attempt ? before->position : 0);
    if (!same_attempt && piece->attempt > 1 && printer->marks_attempts) {
        end_line(&printer->outlets[0]);
        log_printer_pause(printer);
        terminal_say(STYLE_DIM, "drover: ", "task %" PRId64 ", attempt %" PRId64, before->task,
                     piece->attempt);
    }
    if (missing > 0) {
        AUTO(buf_free) struct buf size = { 0 };
        number_add_bytes(&size, missing);
        log_printer_pause(printer);
        terminal_say(STYLE_DIM, "drover: ", "%s of output were not kept here", size.data);
    }
    bool apart = piece->stream == STREAM_STDERR && printer->outlets[1].stream;
    write_out(printer, &printer->outlets[apart], before->task, piece->data);
}

static void print_json_piece(void *context, const struct log_cursor *before,
                             const struct log_chunk *piece)
{
    (void)context;
    AUTO_JSON json_t *entry = json_pack(
        "{sI sI ss so}", "task", (json_int_t)before->task, "attempt", (json_int_t)piece->attempt,
        "stream", piece->stream == STREAM_STDERR ? "stderr" : "stdout", "text",
        json_stringn_nocheck(piece->data.data, piece->data.len));
    terminal_print_json(entry);
    fflush(stdout);
}

int log_printer_drain(struct log_printer *printer, struct client *client, struct log_cursor *cursor,
                      struct error *err)
{
    return read_pieces(client, cursor, printer->as_json ? print_json_piece : print_piece, printer,
                       err);
}

void log_printer_free(struct log_printer *printer)
{
    log_printer_pause(printer);
    for (size_t i = 0; i < ARRAY_LEN(printer->outlets); i++) {
        if (printer->outlets[i].filtered && printer->outlets[i].task && !getenv("NO_COLOR"))
            fputs("\x1b[0m", printer->outlets[i].stream);
        buf_free(&printer->outlets[i].held);
    }
}

static void keep_end(void *context, const struct log_cursor *before, const struct log_chunk *piece)
{
    (void)before;
    struct buf *end = context;
    buf_add(end, piece->data.data, piece->data.len);
    buf_drop(end, end->len - MIN(end->len, LAST_LINES_BYTES));
}

int log_printer_add_last_lines(struct client *client, struct attempt_id attempt, size_t count,
                               struct buf *out, struct error *err)
{
    AUTO(buf_free) struct buf end = { 0 };
    struct log_cursor cursor = { attempt.task, attempt.number, 0, false };
    if (read_pieces(client, &cursor, keep_end, &end, err) < 0)
        return -1;
    AUTO(buf_free) struct buf text = { 0 };
    buf_addc(&end, '\n');
    ansi_filter_pass(&end, false, &text);

    AUTO(strlist_free) struct strlist lines = { 0 };
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        for (size_t len = strlen(line); len > 0 && line[len - 1] == '\r'; len--)
            line[len - 1] = '\0';
        const char *last_redraw = strrchr(line, '\r') ? strrchr(line, '\r') + 1 : line;
        if (*last_redraw)
            strlist_add(&lines, last_redraw);
    }
    for (size_t i = lines.len - MIN(lines.len, count); i < lines.len; i++) {
        buf_adds(out, "    ");
        terminal_add_clipped(out, lines.items[i], LONGEST_QUOTED_LINE);
        buf_addc(out, '\n');
    }
    return 0;
}
