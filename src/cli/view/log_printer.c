#include "cli/view/log_printer.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/number.h"
#include "client/client_queries.h"
#include "term/ansi_filter.h"
#include "term/terminal.h"
#include "wire/log_chunk.h"

#define LAST_LINES_BYTES ((size_t)(16 * KIB))
#define MAX_QUOTED_WIDTH 400

typedef void chunk_fn(void *context, const struct log_cursor *before,
                      const struct log_chunk *chunk);

static int read_chunks(struct client *client, struct log_cursor *cursor, chunk_fn *visit,
                       void *context, struct error *err)
{
    /* A task can print faster than it is read, so this stops where the log ended at first. */
    struct log_end end = { .attempt = -1 };
    do {
        struct log_end latest;
        if (client_get_log(client, (struct attempt_id){ cursor->task, cursor->attempt },
                           cursor->position, &latest, err) < 0)
            return -1;
        if (end.attempt < 0) {
            end = latest;
            cursor->finished = end.finished;
        }
        for (struct codec codec = { .in = client->attachment }; codec.in.len > 0;) {
            struct log_chunk chunk = { 0 };
            log_chunk_code(&codec, &chunk);
            if (codec.failed)
                return error_set(err, ERR_SYSTEM, "a bad answer arrived");
            visit(context, cursor, &chunk);
            cursor->attempt = chunk.attempt;
            cursor->position = chunk.position + (int64_t)chunk.data.len;
        }
    } while (client->attachment.len > 0 &&
             (cursor->attempt < end.attempt ||
              (cursor->attempt == end.attempt && cursor->position < end.position)));
    return 0;
}

static struct log_output output_new(FILE *stream)
{
    return (struct log_output){ stream, .filtered = stream && isatty(fileno(stream)) };
}

struct log_printer log_printer_new(FILE *output, FILE *errors)
{
    return (struct log_printer){ .outputs = { output_new(output), output_new(errors) } };
}

static void end_line(struct log_output *output)
{
    if (output->mid_line)
        fputc('\n', output->stream);
    output->mid_line = false;
}

void log_printer_pause(struct log_printer *printer)
{
    for (size_t i = 0; i < ARRAY_LEN(printer->outputs); i++) {
        struct log_output *output = &printer->outputs[i];
        if (output->filtered || output->stream == stderr)
            end_line(output);
        if (output->stream)
            terminal_flush(output->stream);
    }
}

static void write_out(const struct log_printer *printer, struct log_output *output, int64_t task,
                      struct bytes data)
{
    AUTO(buf_free) struct buf safe = { 0 };
    if (output->filtered) {
        buf_add(&output->incomplete, data.data, data.len);
        ansi_filter_pass(&output->incomplete, true, &safe);
        data = (struct bytes){ safe.data, safe.len };
    }
    if (task != output->task)
        end_line(output);
    output->task = task;
    while (data.len > 0) {
        const char *newline = printer->labelled ? memchr(data.data, '\n', data.len) : NULL;
        size_t len = newline ? (size_t)(newline - data.data) + 1 : data.len;
        if (printer->labelled && !output->mid_line)
            fprintf(output->stream, "[%s] ", task_word(task).text);
        fwrite(data.data, 1, len, output->stream);
        output->mid_line = data.data[len - 1] != '\n';
        data = (struct bytes){ data.data + len, data.len - len };
    }
    terminal_flush(output->stream);
}

static void print_chunk(void *context, const struct log_cursor *before,
                        const struct log_chunk *chunk)
{
    struct log_printer *printer = context;
    bool same_attempt = chunk->attempt == before->attempt;
    int64_t missing = chunk->position - (same_attempt ? before->position : 0);
    if (!same_attempt && chunk->attempt > 1 && printer->marks_attempts) {
        end_line(&printer->outputs[0]);
        log_printer_pause(printer);
        terminal_print_notice(STYLE_DIM, "drover: ", "%s, attempt %" PRId64,
                              task_label(before->task).text, chunk->attempt);
    }
    if (missing > 0) {
        AUTO(buf_free) struct buf size = { 0 };
        number_add_bytes(&size, missing);
        log_printer_pause(printer);
        terminal_print_notice(STYLE_DIM, "drover: ", "%s of output were not kept here", size.data);
    }
    bool to_stderr = chunk->stream == STREAM_STDERR && printer->outputs[1].stream;
    write_out(printer, &printer->outputs[to_stderr], before->task, chunk->data);
}

static void print_json_chunk(void *context, const struct log_cursor *before,
                             const struct log_chunk *chunk)
{
    (void)context;
    AUTO_JSON json_t *entry = json_pack(
        "{so sI ss so}", "task", task_id_to_json(before->task), "attempt",
        (json_int_t)chunk->attempt, "stream", chunk->stream == STREAM_STDERR ? "stderr" : "stdout",
        "text", json_stringn_nocheck(chunk->data.data, chunk->data.len));
    terminal_print_json(entry);
    terminal_flush(stdout);
}

int log_printer_drain(struct log_printer *printer, struct client *client, struct log_cursor *cursor,
                      struct error *err)
{
    return read_chunks(client, cursor, printer->as_json ? print_json_chunk : print_chunk, printer,
                       err);
}

void log_printer_free(struct log_printer *printer)
{
    log_printer_pause(printer);
    for (size_t i = 0; i < ARRAY_LEN(printer->outputs); i++) {
        if (printer->outputs[i].filtered && printer->outputs[i].task && !getenv("NO_COLOR"))
            fputs("\x1b[0m", printer->outputs[i].stream);
        buf_free(&printer->outputs[i].incomplete);
    }
}

static void keep_tail(void *context, const struct log_cursor *before, const struct log_chunk *chunk)
{
    (void)before;
    struct buf *end = context;
    buf_add(end, chunk->data.data, chunk->data.len);
    buf_drop(end, end->len - MIN(end->len, LAST_LINES_BYTES));
}

int log_printer_add_last_lines(struct client *client, struct attempt_id attempt, size_t count,
                               struct buf *out, struct error *err)
{
    AUTO(buf_free) struct buf end = { 0 };
    struct log_cursor cursor = { attempt.task, attempt.number, 0, false };
    if (read_chunks(client, &cursor, keep_tail, &end, err) < 0)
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
        terminal_add_clipped(out, lines.items[i], MAX_QUOTED_WIDTH);
        buf_addc(out, '\n');
    }
    return 0;
}
