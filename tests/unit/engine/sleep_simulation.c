/* A service that may sleep, with the real engine and store, random clients, a network that follows
 * changes late, and coordinators that die. All of it follows from one seed. */
#include <inttypes.h>

#include "engine/service/replica_tasks.h"
#include "engine/service/sleep.h"
#include "engine/worker_events.h"
#include "fake_workers.h"
#include "search/model/rng.h"

#define SEEDS 60
#define TICK_MS 200
#define CLIENTS_FOR_MS (3 * MINUTE_MS)
#define DOWN_AFTER_MS (4 * SECOND_MS)
#define MAX_START_MS (6 * SECOND_MS)
#define MAX_LAG_MS (3 * SECOND_MS)
#define MAX_OUTAGE_MS (4 * SECOND_MS)
#define MAX_REQUEST_MS (12 * SECOND_MS)
#define MAX_CLIENTS 512

struct client {
    int64_t since_ms;
    int64_t length_ms;
    bool is_held;
    bool is_direct; /* the balancer knows nothing of it */
};

struct world {
    int64_t seed;
    struct rng rng;
    struct fixture *fixture;
    int64_t lag_ms;  /* for which clients may still go straight to a replica; 0 locally */
    int64_t back_ms; /* when there is a coordinator again, or 0 if there is one */

    /* What the backend was last told. */
    bool diverts;
    int64_t diverts_since_ms;
    bool has_target;

    /* There is at most one replica. */
    int64_t ready_ms; /* 0 if there is none */
    bool had_clients;

    struct client clients[MAX_CLIENTS];
    size_t client_count;
    int64_t arrived;
    int64_t last_open_ms;
    int64_t sleeps;
    int64_t saves; /* times that a client came while it was about to sleep */
};

static int64_t pick(struct world *world, int64_t most)
{
    return (int64_t)rng_up_to(&world->rng, (uint64_t)most);
}

static void check(const struct world *world, bool holds, const char *claim)
{
    if (!holds)
        fail_msg("seed %" PRId64 ": it is not so that %s", world->seed, claim);
}

static bool is_diverted(const struct world *world)
{
    return world->diverts && world->fixture->now_ms >= world->diverts_since_ms + world->lag_ms;
}

static void add_client(struct world *world)
{
    bool may_go_direct = world->lag_ms > 0 && world->ready_ms &&
                         world->ready_ms <= world->fixture->now_ms && !is_diverted(world);
    bool is_direct = may_go_direct && (!world->diverts || pick(world, 1));
    world->clients[world->client_count++] = (struct client){
        .since_ms = world->fixture->now_ms,
        .length_ms = pick(world, 3) ? 0 : pick(world, MAX_REQUEST_MS),
        .is_held = !is_direct,
        .is_direct = is_direct,
    };
    world->arrived += !is_direct;
    world->saves += world->diverts && world->ready_ms;
}

static void move_clients(struct world *world)
{
    int64_t now_ms = world->fixture->now_ms;
    for (size_t i = world->client_count; i-- > 0;) {
        struct client *client = &world->clients[i];
        world->last_open_ms = now_ms;
        world->had_clients |= client->is_direct;
        if (client->is_held && world->has_target)
            *client = (struct client){ .since_ms = now_ms, .length_ms = client->length_ms };
        if (client->is_held)
            check(world,
                  now_ms - client->since_ms <= MAX_START_MS + 2 * MAX_OUTAGE_MS + 2 * SECOND_MS,
                  "a held client is served once a replica has started");
        else if (now_ms >= client->since_ms + client->length_ms)
            *client = world->clients[--world->client_count];
    }
}

static struct service_traffic take_traffic(struct world *world)
{
    struct service_traffic traffic = { .is_known = true,
                                       .is_diverted = is_diverted(world),
                                       .arrived = world->arrived };
    for (size_t i = 0; i < world->client_count; i++) {
        traffic.open += !world->clients[i].is_direct;
        traffic.held += world->clients[i].is_held;
    }
    world->arrived = 0;
    return traffic;
}

static struct task *find_replica(const struct world *world)
{
    const struct engine *engine = &world->fixture->engine;
    check(world, engine->worker_count <= 1, "it has at most one worker");
    return engine->worker_count ? engine_replica(engine, engine->workers[0]) : NULL;
}

static void tell(struct world *world, const struct task *replica, struct message message)
{
    worker_events_message(&world->fixture->engine, replica->row.worker, &message,
                          world->fixture->now_ms);
}

static void report_from_replica(struct world *world)
{
    int64_t now_ms = world->fixture->now_ms;
    const struct task *replica = find_replica(world);
    if (!replica)
        return;
    if (!world->ready_ms)
        world->ready_ms = now_ms + pick(world, MAX_START_MS);
    if (now_ms >= world->ready_ms)
        tell(world, replica,
             (struct message){ .type = MESSAGE_READINESS,
                               .readiness = { task_attempt(replica), 8000, true, "" } });
    if (now_ms % SECOND_MS != 0)
        return;
    tell(world, replica,
         (struct message){ .type = MESSAGE_SAMPLE, .sample.had_clients = world->had_clients });
    world->had_clients = false;
}

/* A replica that is told to go is gone at once, so no drain can hide a wrong decision. */
static void remove_replica(struct world *world, const struct task *replica)
{
    struct fixture *fixture = world->fixture;
    for (size_t i = 0; i < world->client_count; i++)
        check(world, world->clients[i].is_held, "a replica that has a client stays");
    check(world, is_diverted(world), "a replica stays while clients may still be sent to it");
    check(world, fixture->now_ms - world->last_open_ms >= DOWN_AFTER_MS, "it waits for down_after");
    tell(world, replica, (struct message){ .type = MESSAGE_LEAVING });
    fake_end(fixture, replica->row.id, (struct ending){ .outcome = OUTCOME_INTERRUPTED });
    fake_run_until_idle(fixture);
    world->ready_ms = 0;
    world->sleeps++;
}

static void step_coordinator(struct world *world)
{
    struct fixture *fixture = world->fixture;
    struct engine *engine = &fixture->engine;
    report_from_replica(world);
    sleep_on_traffic(engine, take_traffic(world), fixture->now_ms);
    fake_wait(fixture, 0);
    if (fixture->makes_replicas && engine_parallel(engine) > (int64_t)engine->worker_count) {
        worker_events_worker_found(engine, "pod", 1);
        fake_run_until_idle(fixture);
    }
    const struct task *replica = find_replica(world);
    if (replica && engine->workers[0]->replica.is_surplus)
        remove_replica(world, replica);
    if (sleep_diverts(engine) && !world->diverts)
        world->diverts_since_ms = fixture->now_ms;
    world->diverts = sleep_diverts(engine);
    world->has_target =
        !world->diverts && engine->worker_count > 0 && replica_tasks_is_ready(engine->workers[0]);
}

static void take_over(struct world *world)
{
    fixture_restart(world->fixture);
    const struct task *replica = find_replica(world);
    struct attempt_id held = replica ? task_attempt(replica) : (struct attempt_id){ 0 };
    if (replica)
        fake_hello(world->fixture, replica->row.worker, &held);
    world->back_ms = 0;
}

static void tick(struct world *world, bool has_clients)
{
    int64_t now_ms = world->fixture->now_ms += TICK_MS;
    bool is_going_to_sleep = world->diverts && world->ready_ms;
    if (has_clients && pick(world, is_going_to_sleep ? 20 : 60) == 0)
        for (int64_t burst = pick(world, 3) ? 1 : 10; burst > 0; burst--)
            add_client(world);
    move_clients(world);
    if (has_clients && !world->back_ms && world->client_count < 2 && pick(world, 200) == 0)
        world->back_ms = now_ms + pick(world, MAX_OUTAGE_MS);
    if (world->back_ms && now_ms >= world->back_ms)
        take_over(world);
    if (!world->back_ms)
        step_coordinator(world);
}

static void simulate(struct world *world, bool on_cluster)
{
    AUTO(fixture_free)
    struct fixture *fixture = fixture_from_file(
        "command: serve\nserve: {port: 80}\nautoscale: {min: 0, down_after: 4s}", 1);
    fixture->makes_replicas = on_cluster;
    fixture_restart(fixture);
    world->fixture = fixture;
    world->rng = rng_for(world->seed, 0, "sleep");
    world->lag_ms = on_cluster ? 1 + pick(world, MAX_LAG_MS) : 0;
    for (int64_t ms = 0; ms < CLIENTS_FOR_MS + MINUTE_MS; ms += TICK_MS)
        tick(world, ms < CLIENTS_FOR_MS);
    check(world, world->client_count == 0, "every client is served");
    check(world, fixture->engine.worker_count == 0, "an idle service ends with no worker");
    check(world, sleep_phase(&fixture->engine) == SLEEP_ASLEEP, "it says that it is asleep");
}

TEST(no_client_is_dropped_as_a_service_sleeps_and_wakes_whatever_happens)
{
    int64_t sleeps = 0;
    int64_t saves = 0;
    for (int64_t seed = 1; seed <= SEEDS; seed++) {
        struct world world = { .seed = seed };
        simulate(&world, seed % 2 == 0);
        sleeps += world.sleeps;
        saves += world.saves;
    }
    assert_true(sleeps / SEEDS >= 3);
    assert_true(saves >= SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_client_is_dropped_as_a_service_sleeps_and_wakes_whatever_happens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
