/* Moves a model's candidate that breaks the constraint to an allowed point nearby. A model whose
 * best guess lies beyond the boundary then searches along the boundary, and one that would seldom
 * hit an allowed point still gets as many candidates as ever. */
#pragma once

#include "search/grid_index.h"
#include "search/model/study_data.h"

/* Returns a repairer for the points of the grid index's encoding, or NULL if there is no
 * constraint. It borrows the grid index and all that the study does, and only reads them. */
struct point_repairer *point_repair_new(const struct grid_index *grid_index, struct study study);
