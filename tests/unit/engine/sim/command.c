#include "command.h"

#include <inttypes.h>
#include <math.h>

#include "folders.h"

struct command *command_new(struct world *world, int64_t worker, struct attempt_id id,
                            int64_t restored)
{
    struct command *command = xmalloc(sizeof(*command));
    *command = (struct command){
        .serial = (int64_t)world->command_count,
        .worker = worker,
        .rank = NO_RANK,
        .ending = { id, OUTCOME_LOST },
    };
    const struct folder *commit =
        folders_find(world, (struct folder_id){ FOLDER_CHECKPOINT, id.task, restored });
    command->ending.started_over = commit && world->scripts[slot_of(id.task)] == SCRIPT_STARTS_OVER;
    bool goes_on = commit && !command->ending.started_over &&
                   world->scripts[slot_of(id.task)] != SCRIPT_IGNORES_ITS_CHECKPOINT;
    command->was_restored = commit;
    command->epoch = goes_on ? commit->epoch : 0;
    PUSH(world->commands, world->command_count, command);
    return command;
}

static void start_upload(struct command *command, enum folder_kind kind)
{
    struct attempt_id id = command->ending.id;
    int64_t number =
        kind == FOLDER_OUTPUT ? id.number : checkpoint_id(id.number, ++command->commits);
    command->upload = (struct folder_id){ kind, id.task, number };
    command->uploading = true;
}

static void save(const struct world *world, struct command *command)
{
    command->saved_ms = world->fixture->now_ms;
    command->first_saved_ms = command->first_saved_ms ? command->first_saved_ms : command->saved_ms;
    command->has_new_save = true;
}

static void commit(const struct world *world, struct command *command, bool answers_stop)
{
    int64_t task = command->ending.id.task;
    enum script script = world->scripts[slot_of(task)];
    command->has_new_save = false;
    if (command->rank != 0)
        return;
    start_upload(command, FOLDER_CHECKPOINT);
    command->notice = (struct commit_notice){
        .id = command->ending.id,
        .commit = command->upload.number,
        .working_only = script == SCRIPT_RESUMES_ITSELF || script == SCRIPT_STARTS_OVER ||
                        world->habits[slot_of(task)].saves_in_working_folder,
        .at_exit = command->exited,
        .answers_stop = answers_stop,
        .saved_ms = command->saved_ms,
        .first_saved_ms = command->first_saved_ms,
        .has_new_save = true,
    };
    command->first_saved_ms = 0;
    command->notice_at = command->printed.len;
    command->notice_sent = false;
}

static void await_upload(struct world *world, struct command *command)
{
    enum upload_state state = folders_upload(world, command);
    if (state != UPLOAD_KEPT && state != UPLOAD_REFUSED)
        return;
    command->uploading = false;
    if (command->upload.kind == FOLDER_CHECKPOINT)
        command->ending.committed_at_exit = command->exited && state == UPLOAD_KEPT;
    else if (state == UPLOAD_KEPT)
        command->ending.has_output = true;
    else if (command_has_succeeded(command))
        command->ending.outcome = OUTCOME_BROKEN;
}

static void exit_with(struct command *command, int64_t code)
{
    command->exited = true;
    command->ending.outcome = OUTCOME_EXITED;
    command->ending.code = code;
    if (command->rank == 0)
        start_upload(command, FOLDER_OUTPUT);
}

static void report(const struct world *world, struct command *command, double score,
                   const char *end, int64_t at_ms)
{
    if (world->prints_epoch)
        buf_addf(&command->printed, "epoch=%" PRId64 " ", command->epoch - 1 + world->first_epoch);
    buf_addf(&command->printed, "score=%g%s", score, end);
    command->print_times[command->print_count++] =
        (struct print_time){ command->printed.len, at_ms };
}

static void report_epoch(struct world *world, struct command *command, enum script script,
                         int64_t at_ms)
{
    if (command->epoch < world->epochs) {
        if (script != SCRIPT_REPORTS_AT_END)
            report(world, command, world->scores[slot_of(command->ending.id.task)][command->epoch],
                   "\n", at_ms);
    } else if (script == SCRIPT_DIVERGES) {
        report(world, command, NAN, "\n", at_ms);
        exit_with(command, world_pick(world, 2));
    } else {
        report(world, command, (double)command->serial, world_one_in(world, 2) ? "\n" : "", at_ms);
        exit_with(command, script == SCRIPT_FAILS);
    }
}

static bool saves_after(enum script script, int64_t epoch)
{
    if (script == SCRIPT_SAVES_SELDOM)
        return epoch % 3 == 0;
    return script != SCRIPT_SUCCEEDS && script != SCRIPT_FAILS && script != SCRIPT_DIVERGES;
}

/* A report that comes at once still takes a tick, so that faults can strike before it. */
static void run_epoch(struct world *world, struct command *command, enum script script)
{
    const struct habits *habits = &world->habits[slot_of(command->ending.id.task)];
    int64_t now_ms = world->fixture->now_ms;
    if (command->has_pending_report) {
        command->has_pending_report = false;
        report_epoch(world, command, script, habits->reports_at_once ? command->saved_ms : now_ms);
    } else if (command->epoch == world->epochs) {
        exit_with(command, 0);
    } else {
        if (++command->epoch < world->epochs ? saves_after(script, command->epoch)
                                             : habits->saves_last_epoch)
            save(world, command);
        command->has_pending_report = command->has_new_save && script == SCRIPT_SAVES_FIRST;
        if (!command->has_pending_report)
            report_epoch(world, command, script, now_ms);
    }
    bool is_noticed = !(command->has_pending_report && habits->reports_at_once);
    if (command->has_new_save && is_noticed && !command->exited)
        commit(world, command, false);
}

const struct command *command_of_rank(const struct world *world, const struct command *command,
                                      int64_t rank)
{
    for (size_t i = world->command_count; i-- > 0;)
        if (world->commands[i]->worker == command->worker - command->rank + rank &&
            world->commands[i]->rank == rank &&
            attempt_id_equal(world->commands[i]->ending.id, command->ending.id))
            return world->commands[i];
    return NULL;
}

bool command_has_succeeded(const struct command *command)
{
    return command->ending.outcome == OUTCOME_EXITED && command->ending.code == 0;
}

/* A rank waits for all the others to start. Once one has gone it hangs, or it crashes. */
static bool has_all_peers(struct world *world, struct command *command)
{
    for (int64_t rank = 0; rank < world->nodes && command->ending.id.task >= FIRST_TASK; rank++) {
        const struct command *peer = command_of_rank(world, command, rank);
        if (!peer)
            return false;
        bool has_gone = peer->exited || peer->ended || !world_agent(world, peer->worker);
        if (!has_gone || command_has_succeeded(peer))
            continue;
        command->has_peer_error = command->serial % 2 == 0;
        if (command->has_peer_error)
            exit_with(command, 1);
        return false;
    }
    return true;
}

void command_tick(struct world *world, struct command *command, bool on_bad_worker)
{
    enum script script = world->scripts[slot_of(command->ending.id.task)];
    if (command->uploading) {
        await_upload(world, command);
    } else if (command->exited && command->owes_output) {
        command->owes_output = false;
        start_upload(command, FOLDER_OUTPUT);
    } else if (command->exited) {
        command->ended = true;
    } else if (command->stopping) {
        command->exited = true;
        bool answers = script == SCRIPT_CHECKPOINTS ||
                       world->habits[slot_of(command->ending.id.task)].saves_when_stopped;
        if (answers || command->has_new_save)
            commit(world, command, answers);
    } else if (on_bad_worker || (script == SCRIPT_CANNOT_LOAD && command->was_restored) ||
               (script == SCRIPT_IS_FLAKY && world_one_in(world, 4 * world->ticks_per_epoch))) {
        exit_with(command, 1);
    } else if (has_all_peers(world, command) &&
               world->fixture->now_ms / TICK_MS % world->ticks_per_epoch == 0) {
        run_epoch(world, command, script);
    }
}

void command_stop(struct command *command, enum outcome outcome, int64_t grace_ms)
{
    if (command->ended)
        return;
    if (!command->stopping && !command->exited)
        command->ending.outcome = outcome;
    command->stopping = true;
    if (grace_ms > 0)
        return;
    if (command->uploading && command->upload.kind == FOLDER_OUTPUT &&
        command_has_succeeded(command))
        command->ending.outcome = OUTCOME_CANCELLED;
    command->ended = true;
}

bool command_failed_by_itself(const struct command *command)
{
    return command->ending.outcome == OUTCOME_EXITED && command->ending.code != 0 &&
           (!command->has_peer_error || command->orphaned);
}
