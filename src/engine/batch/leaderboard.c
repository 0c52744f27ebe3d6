#include "engine/batch/leaderboard.h"

#include <math.h>

#include "metric/curve.h"
#include "spec/sweep/standing.h"

struct entry {
    int64_t task;
    bool competes; /* for the front */
    bool misses;
    double violation;
    struct front_point point;
};

struct leaderboard {
    const struct spec *spec;
    struct entry *entries; /* by trial */
    size_t len;
    struct pareto_front front;
    bool
        is_stale; /* a point of `front` was changed, which may bring back those that it dominated */
};

struct leaderboard *leaderboard_new(const struct spec *spec)
{
    if (!standing_needs_measures(spec))
        return NULL;
    struct leaderboard *leaderboard = xmalloc(sizeof(*leaderboard));
    *leaderboard = (struct leaderboard){ spec, .front.width = spec->objectives.len };
    return leaderboard;
}

void leaderboard_free(struct leaderboard *leaderboard)
{
    if (!leaderboard)
        return;
    pareto_front_free(&leaderboard->front);
    free(leaderboard->entries);
    free(leaderboard);
}

/* Turns a value into a loss, or a loss back into a value. */
static double flip(const struct spec *spec, size_t objective, double number)
{
    return spec->objectives.items[objective].maximize ? -number : number;
}

void leaderboard_tell(struct leaderboard *leaderboard, int64_t trial, int64_t task,
                      const char *measures)
{
    const struct spec *spec = leaderboard->spec;
    while (leaderboard->len <= (size_t)trial)
        PUSH(leaderboard->entries, leaderboard->len, (struct entry){ 0 });
    struct entry *entry = &leaderboard->entries[trial];
    leaderboard->is_stale |= entry->competes;
    *entry = (struct entry){ task, .point.id = trial };
    if (!measures)
        return;
    struct standing standing = standing_of_text(spec, measures);
    entry->misses = standing.requirement == REQUIREMENT_MISSED;
    entry->violation = standing.violation;
    entry->competes =
        spec->objectives.len > 1 && standing.has_values && standing.requirement == REQUIREMENT_MET;
    for (size_t i = 0; i < spec->objectives.len; i++)
        entry->point.losses[i] = flip(spec, i, standing.values[i]);
    if (entry->competes && !leaderboard->is_stale)
        pareto_front_add(&leaderboard->front, &entry->point);
}

static struct pareto_front *current_front(struct leaderboard *leaderboard)
{
    struct pareto_front *front = &leaderboard->front;
    if (!leaderboard->is_stale)
        return front;
    pareto_front_free(front);
    front->width = leaderboard->spec->objectives.len;
    for (size_t i = 0; i < leaderboard->len; i++)
        if (leaderboard->entries[i].competes)
            pareto_front_add(front, &leaderboard->entries[i].point);
    leaderboard->is_stale = false;
    return front;
}

size_t leaderboard_count_front(struct leaderboard *leaderboard)
{
    return pareto_front_settle(current_front(leaderboard));
}

bool leaderboard_is_on_front(struct leaderboard *leaderboard, int64_t trial)
{
    return pareto_front_has(current_front(leaderboard), trial);
}

struct front_member leaderboard_front_member(struct leaderboard *leaderboard, size_t index)
{
    leaderboard_count_front(leaderboard);
    const struct front_point *point = &leaderboard->front.points[index];
    struct front_member member = { .task = leaderboard->entries[point->id].task };
    for (size_t i = 0; i < leaderboard->front.width; i++)
        member.values[i] = flip(leaderboard->spec, i, point->losses[i]);
    return member;
}

struct misses leaderboard_count_misses(const struct leaderboard *leaderboard)
{
    struct misses misses = { 0 };
    double least = NAN;
    for (size_t i = 0; i < leaderboard->len; i++) {
        const struct entry *entry = &leaderboard->entries[i];
        misses.count += entry->misses;
        if (entry->misses && value_is_better(entry->violation, least, false)) {
            least = entry->violation;
            misses.nearest = entry->task;
        }
    }
    return misses;
}
