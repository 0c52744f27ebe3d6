#include "agent/attempt_result.h"

#include "base/clock.h"

struct attempt_result *attempt_result_new(struct attempt_id id, const char *spool_folder)
{
    struct attempt_result *result = xmalloc(sizeof(*result));
    *result = (struct attempt_result){ .id = id, .spool = spool_new(spool_folder) };
    return result;
}

static void add_to_spool(struct attempt_result *result, enum stream stream, struct bytes data)
{
    if (data.len > 0)
        spool_add(&result->spool, stream, data, result->written_ms[stream]);
}

void attempt_result_add_output(struct attempt_result *result, enum stream stream, struct bytes data,
                               int64_t written_ms)
{
    result->written_ms[stream] = written_ms;
    if (result->masker)
        data = secret_scanner_feed(result->masker, stream, data, clock_steady_ms());
    add_to_spool(result, stream, data);
}

int64_t attempt_result_tick(struct attempt_result *result)
{
    int64_t wake_ms = NEVER_MS;
    for (enum stream stream = 0; stream < STREAM_COUNT && result->masker; stream++)
        add_to_spool(result, stream,
                     secret_scanner_release(result->masker, stream, clock_steady_ms(), &wake_ms));
    return wake_ms;
}

void attempt_result_announce(struct attempt_result *result, const struct commit_notice *notice)
{
    result->notice = *notice;
    result->notice.id = result->id;
    result->notice_position = spool_end(&result->spool);
    result->notice_sent = false;
}

void attempt_result_end(struct attempt_result *result, const struct ending *ending)
{
    bool cut = ending->outcome != OUTCOME_EXITED;
    for (enum stream stream = 0; stream < STREAM_COUNT && result->masker; stream++)
        add_to_spool(result, stream, secret_scanner_finish(result->masker, stream, cut));
    result->detail = secret_scanner_copy(result->masker, ending->detail);
    result->ending = *ending;
    result->ending.id = result->id;
    result->ending.detail = result->detail;
    free(result->commit_failure);
    result->commit_failure =
        ending->commit_failure ? secret_scanner_copy(result->masker, ending->commit_failure) : NULL;
    result->ending.commit_failure = result->commit_failure;
    if (result->replica)
        replica_monitor_end(result->replica, &result->ending);
}

void attempt_result_reopen(struct attempt_result *result)
{
    static const char note[] =
        "drover: it ended while the coordinator was away; starting it again\n";
    spool_add(&result->spool, STREAM_STDERR, (struct bytes){ note, sizeof(note) - 1 },
              clock_wall_ms());
    xstrset(&result->detail, NULL);
    result->ending_sent = false;
}

bool attempt_result_next_message(struct attempt_result *result, struct message *message)
{
    if (result->masker && secret_scanner_printed(result->masker)->len > result->masks_sent) {
        *message =
            (struct message){ .type = MESSAGE_MASKS,
                              .masks = { result->id, *secret_scanner_printed(result->masker) } };
        result->masks_sent = message->masks.list.len;
        return true;
    }
    if (result->replica && replica_monitor_next_message(result->replica, message))
        return true;
    if (result->notice.commit && !result->notice_sent &&
        result->spool.unsent >= result->notice_position) {
        *message = (struct message){ .type = MESSAGE_COMMIT, .commit = result->notice };
        result->notice_sent = true;
        return true;
    }
    *message = (struct message){ .type = MESSAGE_OUTPUT, .output.id = result->id };
    if (spool_next(&result->spool, &message->output))
        return true;
    if (!result->detail || result->ending_sent)
        return false;
    *message = (struct message){ .type = MESSAGE_ENDING, .ending = result->ending };
    result->ending_sent = true;
    return true;
}

void attempt_result_rewind(struct attempt_result *result)
{
    if (result->replica)
        replica_monitor_rewind(result->replica);
    spool_rewind(&result->spool);
    result->masks_sent = 0;
    result->notice_sent = false;
    result->ending_sent = false;
}

void attempt_result_free(struct attempt_result *result)
{
    if (!result)
        return;
    replica_monitor_free(result->replica);
    secret_scanner_free(result->masker);
    spool_free(&result->spool);
    free(result->detail);
    free(result->commit_failure);
    free(result);
}
