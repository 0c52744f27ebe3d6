#include "agent/attempt_result.h"

#include "base/clock.h"

struct job *job_new(struct attempt_id id, const char *spool_folder)
{
    struct job *job = xmalloc(sizeof(*job));
    *job = (struct job){ .id = id, .spool = spool_new(spool_folder) };
    return job;
}

static void add_to_spool(struct job *job, enum stream stream, struct bytes data)
{
    if (data.len > 0)
        spool_add(&job->spool, stream, data);
}

void job_add_output(struct job *job, enum stream stream, struct bytes data)
{
    if (job->masker)
        data = masker_feed(job->masker, stream, data, clock_steady_ms());
    add_to_spool(job, stream, data);
}

int64_t job_tend(struct job *job)
{
    int64_t wake_ms = NEVER_MS;
    for (enum stream stream = 0; stream < STREAM_COUNT && job->masker; stream++)
        add_to_spool(job, stream, masker_release(job->masker, stream, clock_steady_ms(), &wake_ms));
    return wake_ms;
}

void job_announce(struct job *job, const struct commit_notice *notice)
{
    job->notice = *notice;
    job->notice.id = job->id;
    job->notice_position = spool_end(&job->spool);
    job->notice_sent = false;
}

void job_end(struct job *job, const struct ending *ending)
{
    bool cut = ending->outcome != OUTCOME_EXITED;
    for (enum stream stream = 0; stream < STREAM_COUNT && job->masker; stream++)
        add_to_spool(job, stream, masker_finish(job->masker, stream, cut));
    job->detail = masker_copy(job->masker, ending->detail);
    job->ending = *ending;
    job->ending.id = job->id;
    job->ending.detail = job->detail;
    free(job->commit_failure);
    job->commit_failure =
        ending->commit_failure ? masker_copy(job->masker, ending->commit_failure) : NULL;
    job->ending.commit_failure = job->commit_failure;
    if (job->replica)
        replica_end(job->replica, &job->ending);
}

void job_reopen(struct job *job)
{
    static const char note[] =
        "drover: it ended while the coordinator was away; starting it again\n";
    spool_add(&job->spool, STREAM_STDERR, (struct bytes){ note, sizeof(note) - 1 });
    xstrset(&job->detail, NULL);
    job->ending_sent = false;
}

bool job_next_message(struct job *job, struct message *message)
{
    if (job->masker && masker_printed(job->masker)->len > job->masks_sent) {
        *message = (struct message){ .type = MESSAGE_MASKS,
                                     .masks = { job->id, *masker_printed(job->masker) } };
        job->masks_sent = message->masks.list.len;
        return true;
    }
    if (job->replica && replica_next_message(job->replica, message))
        return true;
    if (job->notice.commit && !job->notice_sent && job->spool.unsent >= job->notice_position) {
        *message = (struct message){ .type = MESSAGE_COMMIT, .commit = job->notice };
        job->notice_sent = true;
        return true;
    }
    *message = (struct message){ .type = MESSAGE_OUTPUT, .output.id = job->id };
    if (spool_next(&job->spool, &message->output))
        return true;
    if (!job->detail || job->ending_sent)
        return false;
    *message = (struct message){ .type = MESSAGE_ENDING, .ending = job->ending };
    job->ending_sent = true;
    return true;
}

void job_rewind(struct job *job)
{
    if (job->replica)
        replica_rewind(job->replica);
    spool_rewind(&job->spool);
    job->masks_sent = 0;
    job->notice_sent = false;
    job->ending_sent = false;
}

void job_free(struct job *job)
{
    if (!job)
        return;
    replica_free(job->replica);
    masker_free(job->masker);
    spool_free(&job->spool);
    free(job->detail);
    free(job->commit_failure);
    free(job);
}
