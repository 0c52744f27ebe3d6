#include "command.h"

#include <inttypes.h>
#include <math.h>

#include "folders.h"

struct job *attempt_result_new(struct world *world, int64_t worker, struct attempt_id id,
                               int64_t restored)
{
    struct job *job = xmalloc(sizeof(*job));
    *job = (struct job){
        .serial = (int64_t)world->job_count,
        .worker = worker,
        .rank = NO_RANK,
        .ending = { id, OUTCOME_LOST },
    };
    const struct folder *commit =
        folders_find(world, (struct folder_id){ FOLDER_CHECKPOINT, id.task, restored });
    job->ending.started_over = commit && world->scripts[id.task] == SCRIPT_STARTS_OVER;
    job->epoch = commit && !job->ending.started_over ? commit->epoch : 0;
    PUSH(world->jobs, world->job_count, job);
    return job;
}

static void start_upload(struct job *job, enum folder_kind kind)
{
    struct attempt_id id = job->ending.id;
    int64_t number = kind == FOLDER_OUTPUT ? id.number : checkpoint_id(id.number, ++job->commits);
    job->upload = (struct folder_id){ kind, id.task, number };
    job->uploading = true;
}

static void commit(struct job *job, enum script script)
{
    if (job->rank != 0)
        return;
    start_upload(job, FOLDER_CHECKPOINT);
    job->notice = (struct commit_notice){
        .id = job->ending.id,
        .commit = job->upload.number,
        .working_only = script == SCRIPT_RESUMES_ITSELF || script == SCRIPT_STARTS_OVER,
        .at_exit = job->exited,
    };
    job->notice_at = job->printed.len;
    job->notice_sent = false;
}

static void await_upload(struct world *world, struct job *job)
{
    enum upload_state state = folders_upload(world, job);
    if (state != UPLOAD_KEPT && state != UPLOAD_REFUSED)
        return;
    job->uploading = false;
    if (job->upload.kind == FOLDER_CHECKPOINT)
        job->ending.committed_at_exit = job->exited && state == UPLOAD_KEPT;
    else if (state == UPLOAD_KEPT)
        job->ending.has_output = true;
    else if (job_has_succeeded(job))
        job->ending.outcome = OUTCOME_BROKEN;
}

static void exit_with(struct job *job, int64_t code)
{
    job->exited = true;
    job->ending.outcome = OUTCOME_EXITED;
    job->ending.code = code;
    if (job->rank == 0)
        start_upload(job, FOLDER_OUTPUT);
}

static void report(const struct world *world, struct job *job, double score, const char *end)
{
    if (world->prints_epoch)
        buf_addf(&job->printed, "epoch=%" PRId64 " ", job->epoch);
    buf_addf(&job->printed, "score=%g%s", score, end);
}

static void run_epoch(struct world *world, struct job *job, enum script script)
{
    if (job->awaits_report) {
        job->awaits_report = false;
        report(world, job, (double)-job->epoch, "\n");
    } else if (++job->epoch < EPOCHS) {
        job->awaits_report = script == SCRIPT_SAVES_FIRST;
        if (!job->awaits_report)
            report(world, job, (double)-job->epoch, "\n");
        if (script != SCRIPT_SUCCEEDS && script != SCRIPT_FAILS && script != SCRIPT_DIVERGES)
            commit(job, script);
    } else if (script == SCRIPT_DIVERGES) {
        report(world, job, NAN, "\n");
        exit_with(job, world_pick(world, 2));
    } else {
        report(world, job, (double)job->serial, world_one_in(world, 2) ? "\n" : "");
        exit_with(job, script == SCRIPT_FAILS);
    }
}

const struct job *job_of_rank(const struct world *world, const struct job *job, int64_t rank)
{
    for (size_t i = world->job_count; i-- > 0;)
        if (world->jobs[i]->worker == job->worker - job->rank + rank &&
            world->jobs[i]->rank == rank &&
            attempt_id_equal(world->jobs[i]->ending.id, job->ending.id))
            return world->jobs[i];
    return NULL;
}

bool job_has_succeeded(const struct job *job)
{
    return job->ending.outcome == OUTCOME_EXITED && job->ending.code == 0;
}

/* A rank waits for all the others to start. Once one has gone it hangs, or it crashes. */
static bool meets_its_peers(struct world *world, struct job *job)
{
    for (int64_t rank = 0; rank < world->nodes && job->ending.id.task != PREPARE_TASK; rank++) {
        const struct job *peer = job_of_rank(world, job, rank);
        if (!peer)
            return false;
        bool has_gone = peer->exited || peer->ended || !world_agent(world, peer->worker);
        if (!has_gone || job_has_succeeded(peer))
            continue;
        job->echoes = job->serial % 2 == 0;
        if (job->echoes)
            exit_with(job, 1);
        return false;
    }
    return true;
}

void job_tick(struct world *world, struct job *job, bool on_bad_worker)
{
    enum script script = world->scripts[job->ending.id.task];
    if (job->uploading) {
        await_upload(world, job);
    } else if (job->exited) {
        job->ended = true;
    } else if (job->stopping) {
        job->exited = true;
        if (script == SCRIPT_CHECKPOINTS)
            commit(job, script);
    } else if (on_bad_worker || (script == SCRIPT_IS_FLAKY && world_one_in(world, 4))) {
        exit_with(job, 1);
    } else if (meets_its_peers(world, job)) {
        run_epoch(world, job, script);
    }
}

void job_stop(struct job *job, enum outcome outcome, int64_t grace_ms)
{
    if (job->ended)
        return;
    if (!job->stopping && !job->exited)
        job->ending.outcome = outcome;
    job->stopping = true;
    if (grace_ms > 0)
        return;
    if (job->uploading && job->upload.kind == FOLDER_OUTPUT && job_has_succeeded(job))
        job->ending.outcome = OUTCOME_CANCELLED;
    job->ended = true;
}

bool job_failed_by_itself(const struct job *job)
{
    return job->ending.outcome == OUTCOME_EXITED && job->ending.code != 0 &&
           (!job->echoes || job->orphaned);
}
