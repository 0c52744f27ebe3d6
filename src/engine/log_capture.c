#include "engine/log_capture.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "engine/metrics/report_processing.h"
#include "wire/secret_mask.h"

#define STDERR_TAIL_BYTES ((size_t)8192)
#define QUOTED_BYTES 300
#define QUOTED_HINTS 2
#define HINT "drover: hint: " /* starts a line from modules/_drover_log.py */
#define LOG_PIECE_BYTES (64 * KIB)

void log_capture_begin(struct task *task)
{
    task->row.log_bytes = 0;
    memset(task->row.offsets, 0, sizeof(task->row.offsets));
    task->unacked_bytes = 0;
    strlist_free(&task->masks);
}

static void add_to_log(struct engine *engine, struct task *task, enum stream stream,
                       struct bytes data)
{
    struct log_record *last = engine->log_count ? &engine->logs[engine->log_count - 1] : NULL;
    if (!last || last->task != task->row.id || last->attempt != task->row.attempts ||
        last->position + (int64_t)last->data.len != task->row.log_bytes || last->stream != stream ||
        last->data.len + data.len > LOG_PIECE_BYTES) {
        struct log_record piece = {
            task->row.id, task->row.attempts, task->row.log_bytes, stream, { 0 }
        };
        PUSH(engine->logs, engine->log_count, piece);
        last = &engine->logs[engine->log_count - 1];
    }
    buf_add(&last->data, data.data, data.len);
    engine->log_bytes += data.len;
    engine->untrimmed_bytes += data.len;
    task->row.log_bytes += (int64_t)data.len;
}

/* Drops the middle of long logs before they are saved, so most of a flood never reaches the disk.
 */
static void trim_logs(struct engine *engine)
{
    size_t kept = 0;
    for (size_t i = 0; i < engine->log_count; i++) {
        struct log_record *piece = &engine->logs[i];
        const struct task *task = engine_task(engine, piece->task);
        if (task && task->row.attempts == piece->attempt && piece->position >= LOG_HEAD_BYTES &&
            piece->position < task->row.log_bytes - LOG_TAIL_BYTES) {
            engine->log_bytes -= piece->data.len;
            log_record_free(piece);
        } else {
            engine->logs[kept++] = *piece;
        }
    }
    engine->log_count = kept;
    engine->untrimmed_bytes = 0;
}

void log_capture_append(struct engine *engine, struct task *task, enum stream stream,
                        struct bytes data)
{
    add_to_log(engine, task, stream, data);
    engine_mark_dirty(engine, task);
    if (engine->untrimmed_bytes >= MIB)
        trim_logs(engine);
}

struct bytes log_capture_skip_received(int64_t *offset, const struct output *output)
{
    int64_t end = output->offset + (int64_t)output->data.len;
    size_t len = (size_t)MAX(MIN(end - *offset, (int64_t)output->data.len), 0);
    if (len > 0)
        *offset = end;
    return (struct bytes){ output->data.data + output->data.len - len, len };
}

struct bytes log_capture_mask(const struct strlist *masks, struct bytes data, struct buf *storage)
{
    if (masks->len == 0)
        return data;
    secret_mask_apply(masks, data.data, data.len, storage);
    return (struct bytes){ buf_str(storage), storage->len };
}

void log_capture_keep_stderr_tail(struct buf *tail, struct bytes data)
{
    size_t len = MIN(data.len, STDERR_TAIL_BYTES);
    buf_add(tail, data.data + data.len - len, len);
    buf_drop(tail, tail->len - MIN(tail->len, STDERR_TAIL_BYTES));
}

void log_capture_output(struct engine *engine, struct task *task, const struct output *output)
{
    int64_t *offset = &task->row.offsets[output->stream];
    int64_t lost = MAX(output->offset - *offset, 0);
    struct bytes data = log_capture_skip_received(offset, output);
    if (data.len == 0)
        return;
    task->unacked_bytes += (int64_t)data.len;
    engine_mark_dirty(engine, task);

    if (output->stream != STREAM_METRIC_FILE) {
        AUTO(buf_free) struct buf storage = { 0 };
        struct bytes masked = log_capture_mask(&task->masks, data, &storage);
        task->row.log_bytes += lost; /* The gap in the log shows that output was lost. */
        log_capture_append(engine, task, output->stream, masked);
        if (output->stream == STREAM_STDERR)
            log_capture_keep_stderr_tail(&task->row.stderr_tail, masked);
    }
    report_processing_read(engine, task, output->stream, data, output->written_ms, lost > 0);
}

bool log_capture_tail_contains(const struct buf *tail, const char *const *phrases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (memmem(buf_str(tail), tail->len, phrases[i], strlen(phrases[i])))
            return true;
    return false;
}

/* torchrun follows a script's error with a page of its own, which would hide that error. */
static size_t length_before_torchrun(const struct buf *tail)
{
    static const char *const torchrun_error[] = { "ChildFailedError" };
    static const char *const openings[] = {
        "elastic/multiprocessing/api.py:",
        "elastic.multiprocessing.api",
        "destroy_process_group() was not called",
    };
    const char *text = buf_str(tail);
    size_t len = tail->len;
    for (size_t i = 0;
         i < ARRAY_LEN(openings) && log_capture_tail_contains(tail, torchrun_error, 1); i++) {
        const char *found = memmem(text, len, openings[i], strlen(openings[i]));
        const char *newline = found ? memrchr(text, '\n', (size_t)(found - text)) : NULL;
        if (found)
            len = newline ? (size_t)(newline - text) : 0;
    }
    return len;
}

static void add_quote(struct buf *out, const char *separator, const char *text, size_t len)
{
    buf_adds(out, separator);
    text_add_printable(out, text, MIN(len, QUOTED_BYTES));
    if (len > QUOTED_BYTES)
        buf_adds(out, "...");
}

void log_capture_add_hints(const struct task *task, struct buf *out)
{
    const char *text = buf_str(&task->row.stderr_tail);
    for (int count = 0; count < QUOTED_HINTS && (text = strstr(text, HINT)); count++) {
        text += strlen(HINT);
        add_quote(out, "; ", text, strcspn(text, "\r\n"));
    }
}

void log_capture_add_stderr_tail(const struct task *task, struct buf *out)
{
    const char *text = buf_str(&task->row.stderr_tail);
    size_t start = length_before_torchrun(&task->row.stderr_tail);
    size_t end;
    do {
        end = start;
        while (end > 0 && isspace((unsigned char)text[end - 1]))
            end--;
        start = end;
        while (start > 0 && text[start - 1] != '\n' && text[start - 1] != '\r')
            start--;
    } while (start < end && text_after(text + start, HINT));
    while (start < end && isspace((unsigned char)text[start]))
        start++;
    if (start < end)
        add_quote(out, ": ", text + start, end - start);
    log_capture_add_hints(task, out);
}
