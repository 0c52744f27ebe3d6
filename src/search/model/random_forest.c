#include "search/model/random_forest.h"

#include <assert.h>

#include "base/alloc.h"

#define MIN_TREES 64
#define ROWS_IN_ALL_TREES 50000 /* Few rows need more trees for a steady answer. */
#define TRAIN_SHARE 0.7         /* of the rows */
#define ROWS_PER_LEAF_ROW 300   /* Leaves grow with the data, which keeps the trees small. */

struct tree_node {
    double mean;
    size_t feature;
    uint32_t left_bins; /* a bit for each; none in a leaf */
    size_t left;        /* the right child follows it */
    size_t first_row;   /* its part of the tree's `rows` */
    size_t row_count;
};

struct decision_tree {
    const struct dataset *data;
    size_t *rows; /* the training rows, followed by the held-out rows */
    size_t train_count;
    size_t min_leaf_rows;
    struct tree_node *nodes;
    size_t node_count;
};

struct split {
    double gain;
    size_t feature;
    uint32_t left_bins;
};

struct bin {
    unsigned index;
    size_t count;
    double sum; /* of the targets, less the node's mean */
};

static int compare_means(const void *a, const void *b)
{
    const struct bin *first = a;
    const struct bin *second = b;
    double gap = first->sum / (double)first->count - second->sum / (double)second->count;
    return gap != 0 ? (gap > 0) - (gap < 0) : (int)first->index - (int)second->index;
}

/* Gives the bins that hold rows, in an order in which the best split is a single cut. */
static size_t fill_bins(const struct decision_tree *tree, const struct tree_node *node,
                        const struct feature *feature, struct bin bins[FOREST_BINS])
{
    for (unsigned i = 0; i < FOREST_BINS; i++)
        bins[i] = (struct bin){ .index = i };
    for (size_t i = 0; i < node->row_count; i++) {
        size_t row = tree->rows[node->first_row + i];
        bins[feature->bins[row]].count++;
        bins[feature->bins[row]].sum += tree->data->targets[row] - node->mean;
    }
    size_t used = 0;
    for (size_t i = 0; i < FOREST_BINS; i++)
        if (bins[i].count > 0)
            bins[used++] = bins[i];
    if (!feature->is_ordered)
        qsort(bins, used, sizeof(*bins), compare_means);
    return used;
}

static uint32_t bins_up_to(unsigned last)
{
    return (UINT32_C(2) << last) - 1;
}

static void improve_split(const struct decision_tree *tree, const struct tree_node *node,
                          size_t index, struct split *best)
{
    const struct feature *feature = &tree->data->features[index];
    struct bin bins[FOREST_BINS];
    size_t used = fill_bins(tree, node, feature, bins);
    struct bin left = { 0 };
    uint32_t left_bins = 0;
    for (size_t i = 0; i + 1 < used; i++) {
        left.count += bins[i].count;
        left.sum += bins[i].sum;
        left_bins = feature->is_ordered ? bins_up_to((bins[i].index + bins[i + 1].index) / 2)
                                        : left_bins | UINT32_C(1) << bins[i].index;
        size_t right_count = node->row_count - left.count;
        double gain = left.sum * left.sum / (double)(left.count * right_count);
        if (gain > best->gain && MIN(left.count, right_count) >= tree->min_leaf_rows)
            *best = (struct split){ gain, index, left_bins };
    }
}

static bool goes_left(const struct decision_tree *tree, const struct tree_node *node, size_t row)
{
    return node->left_bins >> tree->data->features[node->feature].bins[row] & 1;
}

static void swap_rows(size_t *rows, size_t a, size_t b)
{
    size_t held = rows[a];
    rows[a] = rows[b];
    rows[b] = held;
}

static void add_node(struct decision_tree *tree, size_t first_row, size_t row_count)
{
    double sum = 0;
    for (size_t i = 0; i < row_count; i++)
        sum += tree->data->targets[tree->rows[first_row + i]];
    tree->nodes[tree->node_count++] = (struct tree_node){ .mean = sum / (double)row_count,
                                                          .first_row = first_row,
                                                          .row_count = row_count };
}

static void split_node(struct decision_tree *tree, struct tree_node *node, struct rng *rng)
{
    if (node->row_count < 2 * tree->min_leaf_rows)
        return;
    struct split best = { .gain = 1e-15 }; /* Less is only rounding. */
    size_t count = tree->data->feature_count;
    size_t start = rng_up_to(rng, count - 1); /* Ties would otherwise favour the first. */
    for (size_t i = 0; i < count; i++)
        improve_split(tree, node, (start + i) % count, &best);
    if (!best.left_bins)
        return;
    node->feature = best.feature;
    node->left_bins = best.left_bins;
    node->left = tree->node_count;
    size_t *rows = &tree->rows[node->first_row];
    size_t left_count = 0;
    for (size_t i = 0; i < node->row_count; i++)
        if (goes_left(tree, node, rows[i]))
            swap_rows(rows, i, left_count++);
    add_node(tree, node->first_row, left_count);
    add_node(tree, node->first_row + left_count, node->row_count - left_count);
}

static void grow(struct decision_tree *tree, struct rng *rng)
{
    for (size_t i = tree->data->row_count - 1; i > 0; i--)
        swap_rows(tree->rows, i, rng_up_to(rng, i));
    tree->node_count = 0;
    add_node(tree, 0, tree->train_count);
    for (size_t i = 0; i < tree->node_count; i++)
        split_node(tree, &tree->nodes[i], rng);
}

/* Predicts `row`, but with the feature `swapped` taken from `donor`. */
static double predict(const struct decision_tree *tree, size_t row, size_t swapped, size_t donor)
{
    const struct tree_node *node = tree->nodes;
    while (node->left_bins) {
        bool left = goes_left(tree, node, node->feature == swapped ? donor : row);
        node = &tree->nodes[node->left + !left];
    }
    return node->mean;
}

static double square(double x)
{
    return x * x;
}

/* The predictions for one row by the trees that were not trained on it. */
struct votes {
    double sum;
    size_t count;
};

static void score_held_out(const struct decision_tree *tree, double weight, struct votes *votes,
                           struct rng *rng)
{
    const struct dataset *data = tree->data;
    for (size_t i = tree->train_count; i < data->row_count; i++) {
        size_t row = tree->rows[i];
        size_t donor = rng_up_to(rng, data->row_count - 1);
        double unshuffled = predict(tree, row, 0, row);
        votes[row].sum += unshuffled;
        votes[row].count++;
        for (size_t feature = 0; feature < data->feature_count; feature++) {
            double shuffled = predict(tree, row, feature, donor);
            data->features[feature].importance +=
                weight *
                (square(shuffled - data->targets[row]) - square(unshuffled - data->targets[row]));
        }
    }
}

static double explained(const struct dataset *data, const struct votes *votes)
{
    double mean = 0;
    for (size_t row = 0; row < data->row_count; row++)
        mean += data->targets[row] / (double)data->row_count;
    double spread = 0;
    double error = 0;
    for (size_t row = 0; row < data->row_count; row++) {
        double guess = votes[row].count ? votes[row].sum / (double)votes[row].count : mean;
        spread += square(data->targets[row] - mean);
        error += square(data->targets[row] - guess);
    }
    return 1 - error / spread;
}

double random_forest_measure_importance(const struct dataset *data, struct rng *rng)
{
    size_t count = data->row_count;
    assert(count >= 2 && data->feature_count > 0);
    AUTO_FREE size_t *rows = xcalloc(count, sizeof(*rows));
    AUTO_FREE struct tree_node *nodes = xcalloc(2 * count, sizeof(*nodes));
    AUTO_FREE struct votes *votes = xcalloc(count, sizeof(*votes));
    for (size_t i = 0; i < count; i++)
        rows[i] = i;
    struct decision_tree tree = { .data = data,
                                  .rows = rows,
                                  .train_count = (size_t)(TRAIN_SHARE * (double)count),
                                  .min_leaf_rows = 1 + count / ROWS_PER_LEAF_ROW,
                                  .nodes = nodes };
    size_t trees = MAX(ROWS_IN_ALL_TREES / count, MIN_TREES);
    for (size_t i = 0; i < trees; i++) {
        grow(&tree, rng);
        score_held_out(&tree, 1 / (double)(trees * (count - tree.train_count)), votes, rng);
    }
    return explained(data, votes);
}
