#include "team.h"

#include <inttypes.h>

#include "agent.h"
#include "coordinator.h"
#include "lifetime.h"

#define MAX_RETRY_MS (6 * MINUTE_MS)

static int64_t pick(struct team *team, int64_t count)
{
    return (int64_t)rng_up_to(&team->rng, (uint64_t)count - 1);
}

static struct member draw_member(struct team *team)
{
    static const char *const owners[] = { "ann", "bob", "eve" };
    struct world *world =
        world_new(pick(team, INT32_MAX), (struct world_kind){ .in_gangs = pick(team, 3) == 0 });
    struct member member = {
        world,
        owners[pick(team, ARRAY_LEN(owners))],
        .starts_ms = pick(team, MINUTE_MS),
        .killed_ms = NEVER_MS,
    };
    if (team->is_calm)
        world->faults_end_ms = world->bad_worker = 0;
    else if (pick(team, 6) == 0)
        member.killed_ms = member.starts_ms + pick(team, MINUTE_MS);
    else if (pick(team, 6) == 0)
        member.mended_ms = member.starts_ms + pick(team, 5 * MINUTE_MS);

    int64_t skew_ms = pick(team, 10 * HOUR_MS);
    world->fixture->now_ms += skew_ms;
    world->faults_end_ms = MAX(world->faults_end_ms + skew_ms, world->fixture->now_ms);
    world->capacity = 0;
    world->shortage = ROOM_REFUSED;
    world->ticks_per_epoch = 2 + pick(team, 8);
    world->worker_gpus = pick(team, 4) == 0 ? 2 : 1;
    return member;
}

struct team *team_new(int64_t seed, bool is_calm)
{
    struct team *team = xcalloc(1, sizeof(*team));
    team->rng = rng_for(seed, 0, "team");
    team->is_calm = is_calm;
    team->limit = 2 + pick(team, 6);
    team->count = 2 + (size_t)pick(team, MAX_RUNS - 1);
    for (size_t i = 0; i < team->count; i++) {
        struct member *member = &team->members[i];
        *member = draw_member(team);
        team->limit = MAX(team->limit, member->world->worker_gpus * MAX(member->world->nodes, 1));
    }
    team->foreign_gpus = pick(team, 3) == 0 ? 1 + pick(team, 2) : 0;
    team->foreign_until_ms = pick(team, 5 * MINUTE_MS);
    return team;
}

void team_free(struct team *team)
{
    for (size_t i = 0; i < team->count; i++)
        world_free(team->members[i].world);
    free(team);
}

static int64_t gpus_of(const struct member *member, const struct agent *agent)
{
    return agent->for_prepare ? 0 : member->world->worker_gpus;
}

int64_t team_held(const struct member *member)
{
    int64_t held = 0;
    for (size_t i = 0; i < member->world->agent_count; i++) {
        const struct agent *agent = member->world->agents[i];
        held += agent->placed && !agent->dead ? gpus_of(member, agent) : 0;
    }
    return held;
}

int64_t team_unused(const struct team *team)
{
    int64_t unused = team->limit - team->foreign_gpus;
    for (size_t i = 0; i < team->count; i++)
        unused -= team_held(&team->members[i]);
    return unused;
}

static void admit_workers(struct team *team, struct member *member)
{
    for (size_t i = 0; i < member->world->agent_count; i++) {
        struct agent *agent = member->world->agents[i];
        if (agent->placed || agent->dead || agent->dies_ms != NEVER_MS ||
            team->now_ms < agent->retry_at_ms)
            continue;
        agent->placed = gpus_of(member, agent) <= team_unused(team);
        agent->retry_at_ms = team->now_ms + MIN(SECOND_MS << MIN(agent->refusals, 9), MAX_RETRY_MS);
        agent->refusals++;
    }
}

/* A run learns the limit from a refusal, and only while it lacks a worker. */
static void publish(struct team *team, struct member *member)
{
    const struct gpu_request *request = &member->world->fixture->engine.sharing.request;
    member->knows_limit =
        request->is_short && (member->knows_limit || team_unused(team) < request->claim.unit);
    member->published = request->is_public ? request->claim : (struct gpu_claim){ 0 };
    member->publishes_limit = request->is_public && member->knows_limit;
}

static bool has_coordinator(const struct member *member)
{
    return member->phase == RUN_GOING && !member->world->down;
}

static void show_quota(const struct team *team, struct member *member)
{
    struct gpu_quota *quota = &member->world->quota;
    gpu_quota_free(quota);
    *quota = (struct gpu_quota){ member->world->worker_gpus, .is_sufficient = true };
    bool knows_limit = member->knows_limit;
    for (const struct member *other = team->members; other < team->members + team->count; other++)
        knows_limit |= other != member && has_coordinator(other) && other->publishes_limit;
    if (!knows_limit)
        return;

    quota->limit = team->limit;
    quota->name = xstrdup("quota");
    quota->self = (size_t)(member - team->members);
    for (size_t i = 0; i < team->count; i++) {
        const struct member *other = &team->members[i];
        struct gpu_holder holder = { xasprintf("run%zu", i), xstrdup(other->owner), true,
                                     team_held(other), other->published };
        holder.claim = has_coordinator(other) ? holder.claim : (struct gpu_claim){ 0 };
        PUSH(quota->holders, quota->holder_count, holder);
    }
    PUSH(quota->holders, quota->holder_count,
         ((struct gpu_holder){ xstrdup("pod"), .held = team->foreign_gpus }));
}

static void remove_workers(struct member *member)
{
    for (size_t i = 0; i < member->world->agent_count; i++)
        agent_die(member->world, member->world->agents[i]);
}

static void tick_member(struct team *team, struct member *member)
{
    struct world *world = member->world;
    if (member->phase == RUN_TO_COME && team->now_ms >= member->starts_ms)
        member->phase = RUN_GOING;
    if (member->phase == RUN_GOING && team->now_ms >= member->killed_ms) {
        coordinator_crash(world);
        member->phase = RUN_KILLED;
    }
    if (member->phase == RUN_KILLED && team->now_ms >= member->killed_ms + 3 * MINUTE_MS) {
        remove_workers(member);
        member->phase = RUN_OVER;
    }
    if (member->phase != RUN_GOING)
        return;

    world->lacks_image = team->now_ms < member->mended_ms;
    admit_workers(team, member);
    if (pick(team, 3) > 0)
        show_quota(team, member);
    lifetime_tick(world);
    if (pick(team, 3) > 0 && !world->down)
        publish(team, member);
    if (lifetime_is_over(world)) {
        lifetime_check_end(world);
        remove_workers(member);
        member->phase = RUN_OVER;
    }
}

bool team_tick(struct team *team)
{
    team->now_ms += TICK_MS;
    if (team->foreign_gpus && team->now_ms >= team->foreign_until_ms) {
        team->foreign_gpus = 0;
        team->changed_ms = team->now_ms;
    }
    size_t first = (size_t)pick(team, (int64_t)team->count);
    bool has_runs = false;
    for (size_t i = 0; i < team->count; i++) {
        struct member *member = &team->members[(first + i) % team->count];
        tick_member(team, member);
        has_runs |= member->phase != RUN_OVER;
    }
    return has_runs;
}
