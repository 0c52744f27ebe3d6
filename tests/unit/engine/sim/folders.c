#include "folders.h"

#include <inttypes.h>

#include "engine/worker_events.h"

static bool is_current(const struct world *world, const struct transfer *request)
{
    struct attempt_id id = { request->folder.task, request->attempt };
    return engine_current_task(&world->fixture->engine, request->worker, id) != NULL;
}

enum upload_state folders_upload(struct world *world, const struct command *command)
{
    for (size_t i = 0; i < world->upload_count; i++) {
        const struct upload *upload = &world->uploads[i];
        if (upload->command == command && upload->request.folder.number == command->upload.number)
            return upload->state;
    }
    if (world->down)
        return UPLOAD_MOVING;
    struct transfer request = { true,
                                command->upload,
                                command->worker,
                                command->ending.id.number,
                                .token = "",
                                .announced = command->upload.kind == FOLDER_CHECKPOINT };
    if (!is_current(world, &request))
        return UPLOAD_REFUSED;
    PUSH(world->uploads, world->upload_count,
         ((struct upload){ command, command->epoch, request, UPLOAD_MOVING }));
    return UPLOAD_MOVING;
}

struct folder *folders_find(const struct world *world, struct folder_id id)
{
    for (size_t i = 0; i < world->folder_count; i++) {
        struct folder_id other = world->folders[i].id;
        if (other.kind == id.kind && other.task == id.task && other.number == id.number)
            return &world->folders[i];
    }
    return NULL;
}

static bool is_kept(struct world *world, struct folder_id id)
{
    const struct task_record *row = fixture_row(world->fixture, id.task);
    return id.kind == FOLDER_OUTPUT ? id.number == row->output
                                    : id.number == row->latest.id || id.number == row->previous.id;
}

void folders_discard(struct world *world, struct folder_id id)
{
    assert_false(is_kept(world, id));
    struct folder *folder = folders_find(world, id);
    if (folder)
        *folder = world->folders[--world->folder_count];
}

static bool is_accepted(struct world *world, const struct transfer *request)
{
    struct engine *engine = &world->fixture->engine;
    bool accepted = request->folder.kind == FOLDER_CHECKPOINT
                        ? worker_events_checkpoint(engine, request, world->fixture->now_ms)
                        : is_current(world, request);
    if (accepted) {
        const struct task_record *row = &engine_task(engine, request->folder.task)->row;
        assert_int_equal(row->attempts, request->attempt);
        assert_int_equal(row->worker, request->worker);
        assert_int_not_equal(engine_worker(engine, row->worker)->row.state, WORKER_LOST);
    }
    return accepted;
}

static void arrive(struct world *world, struct upload *upload)
{
    struct folder arrived = { upload->request.folder, upload->command->serial, upload->epoch };
    struct folder *earlier = folders_find(world, arrived.id);
    if (earlier)
        *earlier = arrived;
    else
        PUSH(world->folders, world->folder_count, arrived);

    world->has_events = true;
    upload->state = is_accepted(world, &upload->request) ? UPLOAD_SYNCING : UPLOAD_REFUSED;
    if (arrived.id.kind == FOLDER_CHECKPOINT)
        world_log(world, "commit %" PRId64 " of task %" PRId64 " holds epoch %" PRId64,
                  arrived.id.number, arrived.id.task, arrived.epoch);
    if (upload->state == UPLOAD_SYNCING)
        return;
    fixture_save(world->fixture);
    if (!is_kept(world, arrived.id))
        folders_discard(world, arrived.id);
}

void folders_tick(struct world *world)
{
    for (size_t i = 0; i < world->upload_count; i++)
        if (world->uploads[i].state == UPLOAD_MOVING && !world_one_in(world, 3) &&
            !worker_events_awaits_notice(&world->fixture->engine, &world->uploads[i].request))
            arrive(world, &world->uploads[i]);
}

void folders_synced(struct world *world)
{
    for (size_t i = 0; i < world->upload_count; i++)
        if (world->uploads[i].state == UPLOAD_SYNCING)
            world->uploads[i].state = UPLOAD_KEPT;
}
