#include "engine/gang/rank_logs.h"

#include <inttypes.h>
#include <string.h>

#include "engine/log_capture.h"

#define LONGEST_LINE_BYTES (16 * KIB)
#define ACK_EVERY_MS (2 * SECOND_MS)

/* Only the last drawing of a progress bar is kept. */
static void flush_line(struct engine *engine, struct task *task, int64_t rank, enum stream stream)
{
    struct buf *line = &task->ranks[rank].lines[stream];
    const char *text = buf_str(line);
    size_t end = line->len;
    while (end > 0 && (text[end - 1] == '\n' || text[end - 1] == '\r'))
        end--;
    const char *redraw = memrchr(text, '\r', end);
    size_t start = redraw ? (size_t)(redraw - text) + 1 : 0;

    AUTO(buf_free) struct buf marked = { 0 };
    buf_addf(&marked, "[rank %" PRId64 "] ", rank);
    buf_add(&marked, text + start, end - start);
    buf_addc(&marked, '\n');
    log_capture_append(engine, task, stream, (struct bytes){ marked.data, marked.len });
    buf_set_len(line, 0);
    task->ranks[rank].needs_ack = true;
}

void rank_logs_output(struct engine *engine, struct task *task, int64_t rank,
                      const struct output *output)
{
    struct rank *own = &task->ranks[rank];
    if (output->stream == STREAM_METRIC_FILE)
        return;
    AUTO(buf_free) struct buf masked = { 0 };
    struct bytes data = log_capture_skip_received(&own->offsets[output->stream], output);
    data = log_capture_mask(&own->masks, data, &masked);
    if (output->stream == STREAM_STDERR)
        log_capture_keep_stderr_tail(&own->stderr_tail, data);
    struct buf *line = &own->lines[output->stream];
    while (data.len > 0) {
        size_t room = MIN(data.len, LONGEST_LINE_BYTES - line->len);
        const char *newline = memchr(data.data, '\n', room);
        size_t len = newline ? (size_t)(newline - data.data) + 1 : room;
        if (line->len == 0)
            own->line_offsets[output->stream] = output->offset;
        buf_add(line, data.data, len);
        data = (struct bytes){ data.data + len, data.len - len };
        if (newline || line->len == LONGEST_LINE_BYTES)
            flush_line(engine, task, rank, output->stream);
    }
}

void rank_logs_end(struct engine *engine, struct task *task, int64_t rank)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        if (task->ranks[rank].lines[stream].len > 0)
            flush_line(engine, task, rank, stream);
}

int64_t rank_logs_acknowledge(struct engine *engine, struct task *task, int64_t now_ms)
{
    bool is_due = now_ms >= task->next_acks_ms;
    for (size_t i = 1; i < task->rank_count; i++) {
        struct rank *rank = &task->ranks[i];
        if (!rank->needs_ack)
            continue;
        if (!is_due)
            return task->next_acks_ms;
        struct action action = { ACTION_ACK, task->row.worker + (int64_t)i,
                                 .ack.id = task_attempt(task) };
        for (int stream = 0; stream < STREAM_COUNT; stream++)
            action.ack.offsets[stream] =
                rank->lines[stream].len > 0 ? rank->line_offsets[stream] : rank->offsets[stream];
        engine_add_action(engine, action);
        rank->needs_ack = false;
        task->next_acks_ms = now_ms + ACK_EVERY_MS;
    }
    return NEVER_MS;
}
