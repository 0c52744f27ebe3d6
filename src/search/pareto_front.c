#include "search/pareto_front.h"

#include <math.h>
#include <string.h>

/* Up to this many new points are each compared with the whole front. More are worth a tree. */
#define MAX_SINGLE_INSERTIONS 64
#define BATCH_GROWTH 8

static bool dominates(const double *a, const double *b, size_t width)
{
    bool is_lower = false;
    for (size_t i = 0; i < width; i++) {
        if (a[i] > b[i])
            return false;
        is_lower |= a[i] < b[i];
    }
    return is_lower;
}

static int compare_points(const void *first, const void *second)
{
    const struct front_point *a = first;
    const struct front_point *b = second;
    for (size_t i = 0; i < SPEC_MAX_OBJECTIVES; i++)
        if (a->losses[i] != b->losses[i])
            return a->losses[i] < b->losses[i] ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

/* There must be room for one more point after the settled ones. */
static void insert(struct pareto_front *front, struct front_point new)
{
    struct front_point *points = front->points;
    size_t kept = 0;
    size_t place = 0;
    for (size_t i = 0; i < front->settled; i++) {
        /* If a member dominates the new point, the new point has displaced no other member. */
        if (dominates(points[i].losses, new.losses, front->width))
            return;
        if (dominates(new.losses, points[i].losses, front->width)) {
            front->is_member[points[i].id] = false;
            continue;
        }
        place += compare_points(&points[i], &new) < 0;
        points[kept++] = points[i];
    }
    memmove(points + place + 1, points + place, (kept - place) * sizeof(new));
    points[place] = new;
    front->settled = kept + 1;
    front->is_member[new.id] = true;
}

/* A k-d tree in an array: the root of each range of nodes is its middle one. */
struct tree_node {
    const double *losses;
    double lowest[SPEC_MAX_OBJECTIVES]; /* of each loss, in the range that it is the root of */
};

static int compare_on_axis(const void *first, const void *second, void *axis)
{
    double a = ((const struct tree_node *)first)->losses[*(const size_t *)axis];
    double b = ((const struct tree_node *)second)->losses[*(const size_t *)axis];
    return (a > b) - (a < b);
}

static void build_tree(struct tree_node *nodes, size_t len, size_t axis, size_t width)
{
    if (len == 0)
        return;
    qsort_r(nodes, len, sizeof(*nodes), compare_on_axis, &axis);
    struct tree_node *root = nodes + len / 2;
    for (size_t k = 0; k < width; k++) {
        root->lowest[k] = INFINITY;
        for (size_t i = 0; i < len; i++)
            root->lowest[k] = MIN(root->lowest[k], nodes[i].losses[k]);
    }
    size_t next_axis = axis + 1 < width ? axis + 1 : 0;
    build_tree(nodes, len / 2, next_axis, width);
    build_tree(root + 1, len - len / 2 - 1, next_axis, width);
}

static bool tree_dominates(const struct tree_node *nodes, size_t len, const double *losses,
                           size_t width)
{
    const struct tree_node *root = nodes + len / 2;
    return len > 0 && dominates(root->lowest, losses, width) &&
           (dominates(root->losses, losses, width) ||
            tree_dominates(nodes, len / 2, losses, width) ||
            tree_dominates(root + 1, len - len / 2 - 1, losses, width));
}

/* The nodes point into `points`. */
static struct tree_node *tree_new(const struct front_point *points, size_t len, size_t width)
{
    struct tree_node *nodes = xcalloc(len, sizeof(*nodes));
    for (size_t i = 0; i < len; i++)
        nodes[i].losses = points[i].losses;
    build_tree(nodes, len, 0, width);
    return nodes;
}

/* Makes the front from the first `len` points. */
static void rebuild(struct pareto_front *front, size_t len)
{
    struct front_point *points = front->points;
    AUTO_FREE struct tree_node *nodes = tree_new(points, len, front->width);
    for (size_t i = 0; i < len; i++)
        front->is_member[points[i].id] =
            !tree_dominates(nodes, len, points[i].losses, front->width);
    front->settled = 0;
    for (size_t i = 0; i < len; i++)
        if (front->is_member[points[i].id])
            points[front->settled++] = points[i];
    qsort(points, front->settled, sizeof(*points), compare_points);
}

/* The front so far usually dominates nearly all of a batch, which then needs no place in a tree. */
static void insert_batch(struct pareto_front *front, size_t start, size_t end)
{
    struct front_point *points = front->points;
    AUTO_FREE struct tree_node *members = tree_new(points, front->settled, front->width);
    size_t len = front->settled;
    for (size_t i = start; i < end; i++)
        if (!tree_dominates(members, front->settled, points[i].losses, front->width))
            points[len++] = points[i];
    rebuild(front, len);
}

void pareto_front_add(struct pareto_front *front, const struct front_point *point)
{
    while (front->id_limit <= (size_t)point->id)
        PUSH(front->is_member, front->id_limit, false);
    PUSH(front->points, front->len, *point);
}

size_t pareto_front_settle(struct pareto_front *front)
{
    size_t next = front->settled;
    while (front->len - next > MAX_SINGLE_INSERTIONS) {
        size_t end = MIN(front->len, BATCH_GROWTH * (next + MAX_SINGLE_INSERTIONS));
        insert_batch(front, next, end);
        next = end;
    }
    for (; next < front->len; next++)
        insert(front, front->points[next]);
    front->len = front->settled;
    return front->len;
}

bool pareto_front_has(struct pareto_front *front, int64_t id)
{
    pareto_front_settle(front);
    return (size_t)id < front->id_limit && front->is_member[id];
}

void pareto_front_free(struct pareto_front *front)
{
    free(front->points);
    free(front->is_member);
    *front = (struct pareto_front){ 0 };
}
