#include "engine/resources/stall_rule.h"

#include "base/macros.h"

/* A stall is this many times as long as the longest spell that ended. */
#define FACTOR 4

/* Without peers, a stall takes this many times the floor. */
#define LONE_FLOORS 5

/* Threads that poll or monitor use less than this share of a core. */
#define TRICKLE_PERCENT 3

/* Such a thread may also work in bursts, each of up to this fraction of the floor. */
#define BURSTS_PER_FLOOR 200

/* An agent sends a reading at least every 8 s. */
#define MAX_GAP_MS (20 * SECOND_MS)

/* Each task that ends takes this fraction off the usual spell. */
#define FADE 16

void quiet_spells_end(struct quiet_spells *spells)
{
    spells->longest_ms = MAX(spells->longest_ms, spells->current_ms);
    spells->current_ms = 0;
}

void quiet_spells_add(struct quiet_spells *spells, struct stall_reading reading, int64_t floor_ms,
                      int64_t now_ms)
{
    int64_t trickle_ms = MIN(reading.interval_ms, HOUR_MS) * TRICKLE_PERCENT / 100;
    spells->surplus_ms = MAX(spells->surplus_ms + reading.cpu_ms - trickle_ms, 0);
    if (reading.uses_gpu || spells->surplus_ms > floor_ms / BURSTS_PER_FLOOR) {
        spells->surplus_ms = 0;
        quiet_spells_end(spells);
    } else if (spells->seen_ms) {
        spells->current_ms += MIN(now_ms - spells->seen_ms, MAX_GAP_MS);
    }
    spells->seen_ms = now_ms;
}

bool stall_rule_holds(const struct quiet_spells *spells, int64_t peers_ms, int64_t floor_ms,
                      int64_t now_ms)
{
    int64_t limit_ms = peers_ms == STALL_NO_PEERS
                           ? MAX(LONE_FLOORS * floor_ms, FACTOR * spells->longest_ms)
                           : MAX(floor_ms, FACTOR * peers_ms);
    return spells->current_ms >= limit_ms && now_ms - spells->seen_ms <= MAX_GAP_MS;
}

int64_t stall_rule_learn(int64_t usual_ms, const struct quiet_spells *ended)
{
    int64_t longest_ms = MAX(ended->longest_ms, ended->current_ms);
    return MAX(MAX(usual_ms - usual_ms / FADE, longest_ms), 1);
}
