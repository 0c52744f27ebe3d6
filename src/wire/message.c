#include "wire/message.h"

#include <inttypes.h>
#include <string.h>

/* Sizes, counts and times are bounded, so that no sum of a few of them can overflow. */
#define MAX_COUNT (INT64_MAX / 8)

static void code_count(struct codec *codec, int64_t *value)
{
    codec_int(codec, value);
    if (*value < 0 || *value > MAX_COUNT)
        codec->failed = true;
}

static void code_port(struct codec *codec, int64_t *port)
{
    code_count(codec, port);
    codec->failed = codec->failed || *port > UINT16_MAX;
}

/* Codes an optional last field, which is present only if it is true. */
static void code_last_flag(struct codec *codec, bool *flag)
{
    if (!codec_has_more(codec, *flag))
        return;
    codec_bool(codec, flag);
    codec->failed = codec->failed || !*flag;
}

/* Codes two optional last fields. The flag is always present if `appended` is. */
static void code_flag_and_appended(struct codec *codec, bool *flag, enum appended *appended)
{
    if (codec->out ? *appended == APPENDED_NONE : codec->in.len <= 1) {
        code_last_flag(codec, flag);
        return;
    }
    codec_bool(codec, flag);
    *appended = codec_choice(codec, *appended, APPENDED_COUNT);
    codec->failed = codec->failed || *appended == APPENDED_NONE;
}

static void code_task(struct codec *codec, int64_t *task)
{
    codec_int(codec, task);
    codec->failed = codec->failed || (*task != FINISH_TASK && (*task < 0 || *task > MAX_COUNT));
}

static void code_attempt_id(struct codec *codec, struct attempt_id *id)
{
    code_task(codec, &id->task);
    code_count(codec, &id->number);
}

static void code_hello(struct codec *codec, struct hello *hello)
{
    code_count(codec, &hello->worker);
    int64_t count = (int64_t)hello->held_len;
    code_count(codec, &count);
    codec->failed = codec->failed || count > WIRE_MAX_HELD;
    if (!codec->out && !codec->failed) {
        hello->held_len = (size_t)count;
        hello->held = xcalloc(hello->held_len, sizeof(struct attempt_id));
    }
    for (size_t i = 0; i < hello->held_len; i++)
        code_attempt_id(codec, &hello->held[i]);
    codec_text(codec, &hello->token);
    codec_text(codec, &hello->handle);
    if (codec_has_more(codec, hello->host.cores > 0)) {
        code_count(codec, &hello->host.cores);
        code_count(codec, &hello->host.limit_millicpus);
        code_count(codec, &hello->host.limit_bytes);
        codec_texts(codec, &hello->host.variables);
        codec->failed = codec->failed || hello->host.cores == 0;
    }
}

static void decode_inputs(struct codec *codec, struct folder_id checkpoint,
                          struct folder_id prepared, struct attempt_inputs *inputs)
{
    codec->failed = codec->failed || (checkpoint.task && !checkpoint.number);
    inputs_add(inputs, INPUT_CHECKPOINT_DIR,
               (struct folder_id){ FOLDER_CHECKPOINT, checkpoint.task, checkpoint.number });
    inputs_add(inputs, INPUT_PREPARED_DIR,
               (struct folder_id){ FOLDER_OUTPUT, PREPARE_TASK, prepared.number });
}

/* No agent of an earlier release is given FINISH_TASK, so these fields need not come last. */
static void code_best_input(struct codec *codec, struct attempt_inputs *inputs)
{
    struct folder_id best = inputs_folder(inputs, INPUT_BEST_DIR);
    code_count(codec, &best.task);
    code_count(codec, &best.number);
    codec->failed = codec->failed || (best.task && !best.number);
    if (!codec->out)
        inputs_add(inputs, INPUT_BEST_DIR,
                   (struct folder_id){ FOLDER_OUTPUT, best.task, best.number });
}

/* An agent of an earlier release can outlive its coordinator, so each place of an input keeps the
 * fields that it has always had, and a new place takes new last fields. Such an agent reads the
 * checkpoint's task only for an item of a chain, and otherwise assumes its own. */
static void code_assignment(struct codec *codec, struct assignment *assign)
{
    struct folder_id checkpoint = inputs_folder(&assign->inputs, INPUT_CHECKPOINT_DIR);
    struct folder_id prepared = inputs_folder(&assign->inputs, INPUT_PREPARED_DIR);
    code_attempt_id(codec, &assign->id);
    codec_texts(codec, &assign->argv);
    codec_texts(codec, &assign->env);
    codec_text(codec, &assign->folder);
    code_count(codec, &assign->snapshot);
    codec_bool(codec, &assign->isolate);
    codec_text(codec, &assign->install);
    code_count(codec, &prepared.number);
    code_count(codec, &checkpoint.number);
    codec_text(codec, &assign->checkpoint_complete);
    codec_texts(codec, &assign->outputs);
    codec_text(codec, &assign->metric_file);
    codec_text(codec, &assign->params_text);
    code_count(codec, &assign->timeout_ms);
    codec_text(codec, &assign->items_text);
    codec_text(codec, &assign->list_path);
    codec_bool(codec, &assign->list_is_glob);
    codec_bool(codec, &assign->is_chain_item);
    code_task(codec, &checkpoint.task);
    if (!codec->out)
        decode_inputs(codec, checkpoint, prepared, &assign->inputs);
    if (assign->id.task == FINISH_TASK)
        code_best_input(codec, &assign->inputs);
    code_port(codec, &assign->serving.port);
    codec_text(codec, &assign->serving.ready_path);
    code_count(codec, &assign->serving.settle_ms);
    code_count(codec, &assign->serving.drain_ms);
    code_count(codec, &assign->sample_ms);
    codec_bool(codec, &assign->sample_gpus);
    codec_texts(codec, &assign->modules);
    bool has_last =
        (assign->config_text && *assign->config_text) || assign->metric_reading != METRIC_READ_TEXT;
    bool has_view = assign->private_dir_prefix && *assign->private_dir_prefix;
    if (codec_has_more(codec, assign->rank > 0 || has_view || has_last)) {
        code_count(codec, &assign->rank);
        code_count(codec, &assign->rank_dir);
        codec->failed = codec->failed || (!codec->out && assign->rank == 0 && codec->in.len == 0);
    }
    if (codec_has_more(codec, has_view || has_last)) {
        codec_text(codec, &assign->private_dir_prefix);
        codec_texts(codec, &assign->linked);
        codec_bool(codec, &assign->is_trial);
        codec->failed =
            codec->failed || (!codec->out && !*assign->private_dir_prefix && codec->in.len == 0);
    } else {
        assign->private_dir_prefix = "";
    }
    if (codec_has_more(codec, has_last)) {
        codec_text(codec, &assign->config_path);
        codec_text(codec, &assign->config_text);
        assign->metric_reading = codec_choice(codec, assign->metric_reading, METRIC_READ_FOUND + 1);
        codec_text(codec, &assign->metric_name);
        codec->failed = codec->failed || (!codec->out && !*assign->config_text &&
                                          assign->metric_reading == METRIC_READ_TEXT);
    } else {
        assign->config_path = assign->config_text = assign->metric_name = "";
    }
    if (!codec->out && ((assign->argv.len == 0 && !*assign->list_path) || assign->modules.len % 2))
        codec->failed = true;
}

static void code_output(struct codec *codec, struct output *output)
{
    code_attempt_id(codec, &output->id);
    output->stream = codec_choice(codec, output->stream, STREAM_COUNT);
    code_count(codec, &output->offset);
    codec_bytes(codec, &output->data);
    code_count(codec, &output->written_ms);
}

static void code_ending(struct codec *codec, struct ending *ending)
{
    code_attempt_id(codec, &ending->id);
    ending->outcome = codec_choice(codec, ending->outcome, OUTCOME_COUNT);
    code_count(codec, &ending->code);
    codec_text(codec, &ending->detail);
    codec_bool(codec, &ending->committed_at_exit);
    codec_bool(codec, &ending->has_output);
    codec_text(codec, &ending->commit_failure);
    if (codec->out ? ending->startup_ms == 0 : codec->in.len <= 2) {
        code_flag_and_appended(codec, &ending->started_over, &ending->read_appended);
        return;
    }
    codec_bool(codec, &ending->started_over);
    ending->read_appended = codec_choice(codec, ending->read_appended, APPENDED_COUNT);
    code_count(codec, &ending->startup_ms);
    codec_bool(codec, &ending->startup_is_avoidable);
    codec->failed = codec->failed || ending->startup_ms == 0;
}

static void code_ack(struct codec *codec, struct ack *ack)
{
    code_attempt_id(codec, &ack->id);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        code_count(codec, &ack->offsets[stream]);
    codec_bool(codec, &ack->ended);
}

static void code_transfer(struct codec *codec, struct transfer *transfer)
{
    codec_bool(codec, &transfer->upload);
    transfer->folder.kind = codec_choice(codec, transfer->folder.kind, FOLDER_KIND_COUNT);
    code_task(codec, &transfer->folder.task);
    code_count(codec, &transfer->folder.number);
    code_count(codec, &transfer->worker);
    code_count(codec, &transfer->attempt);
    code_count(codec, &transfer->base);
    codec_text(codec, &transfer->token);
    codec_bool(codec, &transfer->names_only);
    codec_bool(codec, &transfer->more);
    if (transfer->upload) {
        code_flag_and_appended(codec, &transfer->announced, &transfer->appended);
    } else if (codec_has_more(codec, transfer->names && *transfer->names)) {
        codec_text(codec, &transfer->names);
        codec->failed = codec->failed || !*transfer->names;
    }
}

static void code_entry(struct codec *codec, struct entry_header *entry)
{
    codec_text(codec, &entry->path);
    codec_text(codec, &entry->target);
    entry->kind = codec_choice(codec, entry->kind, TREE_LINK + 1);
    code_count(codec, &entry->mode);
    code_count(codec, &entry->size);
    codec_int(codec, &entry->modified_ns);
    codec_bool(codec, &entry->in_base);
}

static void code_sample(struct codec *codec, struct usage_sample *sample)
{
    struct usage *usage = &sample->usage;
    int64_t *readings[] = {
        &usage->gpu_percent, &usage->gpu_memory_bytes, &usage->gpu_memory_total_bytes,
        &usage->millicpus,   &usage->memory_bytes,     &usage->connections
    };
    for (size_t i = 0; i < ARRAY_LEN(readings); i++) {
        codec_int(codec, readings[i]);
        if (*readings[i] < USAGE_UNKNOWN || *readings[i] > INT64_MAX / 8)
            codec->failed = true;
    }
    codec_text(codec, &sample->gpu_error);
    if (codec_has_more(codec, sample->had_clients)) {
        codec_bool(codec, &sample->had_clients);
        codec->failed = codec->failed || !sample->had_clients;
    }
}

static void code_readiness(struct codec *codec, struct readiness *readiness)
{
    code_attempt_id(codec, &readiness->id);
    code_port(codec, &readiness->port);
    codec_bool(codec, &readiness->ready);
    codec_text(codec, &readiness->why);
}

static void code_commit(struct codec *codec, struct commit_notice *notice)
{
    code_attempt_id(codec, &notice->id);
    code_count(codec, &notice->commit);
    codec_bool(codec, &notice->working_only);
    codec_bool(codec, &notice->at_exit);
    codec_bool(codec, &notice->same_save);
    codec_bool(codec, &notice->answers_stop);
    code_count(codec, &notice->saved_ms);
    code_count(codec, &notice->first_saved_ms);
    code_count(codec, &notice->unwatched_ms);
    code_count(codec, &notice->save_name);
    notice->read_appended = codec_choice(codec, notice->read_appended, APPENDED_COUNT);
    code_last_flag(codec, &notice->has_new_save);
}

static void code_masks(struct codec *codec, struct masks *masks)
{
    code_attempt_id(codec, &masks->id);
    codec_texts(codec, &masks->list);
    for (size_t i = 0; i < masks->list.len; i++) {
        const char *equals = strchr(masks->list.items[i], '=');
        codec->failed = codec->failed || !equals || !equals[1];
    }
}

static void code_activity(struct codec *codec, struct activity *activity)
{
    code_attempt_id(codec, &activity->id);
    code_count(codec, &activity->cpu_ms);
    code_count(codec, &activity->interval_ms);
}

static void code_exec_session(struct codec *codec, struct exec_session *session)
{
    code_attempt_id(codec, &session->id);
    code_count(codec, &session->rank);
    code_count(codec, &session->number);
    codec_bool(codec, &session->has_reported);
    session->refusal = codec_choice(codec, session->refusal, EXEC_REFUSAL_COUNT);
    codec_text(codec, &session->token);
}

static void code_exec_window(struct codec *codec, struct exec_window *window)
{
    code_count(codec, &window->rows);
    code_count(codec, &window->columns);
}

static void code_exec_command(struct codec *codec, struct exec_command *command)
{
    codec_texts(codec, &command->argv);
    codec_bool(codec, &command->has_terminal);
    codec_bool(codec, &command->has_terminal_for_errors);
    codec_text(codec, &command->terminal_type);
    code_exec_window(codec, &command->window);
}

static void code_exec_event(struct codec *codec, struct exec_event *event)
{
    event->kind = codec_choice(codec, event->kind, EXEC_EVENT_KIND_COUNT);
    codec_bytes(codec, &event->data);
    code_count(codec, &event->number);
    code_exec_window(codec, &event->window);
}

static void code_cancellation(struct codec *codec, struct cancellation *cancel)
{
    code_attempt_id(codec, &cancel->id);
    code_count(codec, &cancel->grace_ms);
    codec_bool(codec, &cancel->keep_output);
    code_last_flag(codec, &cancel->awaits_save);
}

static void code_reply(struct codec *codec, struct reply *reply)
{
    codec_bool(codec, &reply->ok);
    reply->kind = codec_choice(codec, reply->kind, ERROR_KIND_COUNT);
    codec_text(codec, &reply->message);
}

static void code_volume_op(struct codec *codec, struct volume_op *op)
{
    op->kind = codec_choice(codec, op->kind, VOLUME_OP_KIND_COUNT);
    codec_text(codec, &op->path);
}

static void code_fields(struct codec *codec, struct message *message)
{
    switch (message->type) {
    case MESSAGE_HELLO:
        code_hello(codec, &message->hello);
        break;
    case MESSAGE_OUTPUT:
        code_output(codec, &message->output);
        break;
    case MESSAGE_ENDING:
        code_ending(codec, &message->ending);
        break;
    case MESSAGE_ASSIGN:
        code_assignment(codec, &message->assign);
        break;
    case MESSAGE_CANCEL:
        code_cancellation(codec, &message->cancel);
        break;
    case MESSAGE_ACK:
        code_ack(codec, &message->ack);
        break;
    case MESSAGE_TRANSFER:
        code_transfer(codec, &message->transfer);
        break;
    case MESSAGE_ENTRY:
        code_entry(codec, &message->entry);
        break;
    case MESSAGE_DATA:
        codec_bytes(codec, &message->data);
        break;
    case MESSAGE_REPLY:
        code_reply(codec, &message->reply);
        break;
    case MESSAGE_CALL:
        codec_text(codec, &message->call.json);
        codec_bytes(codec, &message->call.attachment);
        break;
    case MESSAGE_DELAY:
        codec_text(codec, &message->delay);
        break;
    case MESSAGE_VOLUME_OP:
        code_volume_op(codec, &message->volume_op);
        break;
    case MESSAGE_SAMPLE:
        code_sample(codec, &message->sample);
        break;
    case MESSAGE_READINESS:
        code_readiness(codec, &message->readiness);
        break;
    case MESSAGE_COMMIT:
        code_commit(codec, &message->commit);
        break;
    case MESSAGE_MASKS:
        code_masks(codec, &message->masks);
        break;
    case MESSAGE_NOTICE:
        codec_text(codec, &message->notice);
        break;
    case MESSAGE_TIME_LIMIT:
        code_attempt_id(codec, &message->time_limit.id);
        code_count(codec, &message->time_limit.timeout_ms);
        break;
    case MESSAGE_ACTIVITY:
        code_activity(codec, &message->activity);
        break;
    case MESSAGE_EXEC_SESSION:
        code_exec_session(codec, &message->exec_session);
        break;
    case MESSAGE_EXEC_COMMAND:
        code_exec_command(codec, &message->exec_command);
        break;
    case MESSAGE_EXEC_EVENT:
        code_exec_event(codec, &message->exec_event);
        break;
    case MESSAGE_LEAVING:
    case MESSAGE_HEARTBEAT:
    case MESSAGE_RETIRE:
        break;
    }
}

/* A message that can open a connection states its version first. A reply never changes its layout,
 * so a peer of any version understands the refusal. */
static int code_head(struct codec *codec, struct message *message)
{
    message->type = codec_choice(codec, message->type, MESSAGE_TYPE_COUNT);
    bool opens = message->type == MESSAGE_HELLO || message->type == MESSAGE_TRANSFER ||
                 message->type == MESSAGE_CALL;
    return opens ? codec_choice(codec, WIRE_VERSION, UINT8_MAX + 1) : WIRE_VERSION;
}

void message_encode(const struct message *message, struct buf *out)
{
    size_t start = out->len;
    buf_add(out, (char[WIRE_HEADER_BYTES]){ 0 }, WIRE_HEADER_BYTES);
    struct message fields = *message;
    struct codec codec = { .out = out };
    code_head(&codec, &fields);
    code_fields(&codec, &fields);
    size_t len = out->len - start - WIRE_HEADER_BYTES;
    for (size_t i = 0; i < WIRE_HEADER_BYTES; i++)
        out->data[start + i] = (char)(len >> (8 * i));
}

int message_frame_size(const char *header, size_t *size, struct error *err)
{
    uint64_t len = 0;
    for (size_t i = 0; i < WIRE_HEADER_BYTES; i++)
        len |= (uint64_t)(unsigned char)header[i] << (8 * i);
    if (len > WIRE_MAX_FRAME_BYTES - WIRE_HEADER_BYTES)
        return error_set(err, ERR_INVALID, "a message of %" PRIu64 " bytes is too large", len);
    *size = WIRE_HEADER_BYTES + len;
    return 0;
}

int message_decode(struct bytes frame, struct message *message, struct error *err)
{
    memset(message, 0, sizeof(*message));
    struct codec codec = { .in = { frame.data + WIRE_HEADER_BYTES,
                                   frame.len - WIRE_HEADER_BYTES } };
    if (code_head(&codec, message) != WIRE_VERSION && !codec.failed)
        return error_set(err, ERR_CONFLICT,
                         "another version of drover is running this; use that one, or let it end");
    code_fields(&codec, message);
    if (codec.failed || codec.in.len > 0)
        return error_set(err, ERR_INVALID, "a malformed message arrived");
    return 0;
}

void message_free(struct message *message)
{
    if (message->type == MESSAGE_HELLO) {
        free(message->hello.held);
        strlist_free(&message->hello.host.variables);
    } else if (message->type == MESSAGE_MASKS) {
        strlist_free(&message->masks.list);
    } else if (message->type == MESSAGE_EXEC_COMMAND) {
        strlist_free(&message->exec_command.argv);
    } else if (message->type == MESSAGE_ASSIGN) {
        strlist_free(&message->assign.argv);
        strlist_free(&message->assign.env);
        strlist_free(&message->assign.outputs);
        strlist_free(&message->assign.modules);
        strlist_free(&message->assign.linked);
    }
    memset(message, 0, sizeof(*message));
}

struct message message_reply(const struct error *failure)
{
    struct reply reply = { .ok = true };
    if (failure)
        reply = (struct reply){ .kind = failure->kind, .message = failure->message };
    return (struct message){ .type = MESSAGE_REPLY, .reply = reply };
}
