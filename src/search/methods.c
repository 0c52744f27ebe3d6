#include "search/methods.h"

#include "search/model/bayes.h"
#include "search/model/tpe.h"

#define ROW(id, name, learns, draw, suggest) [id] = { draw, suggest },

const struct search_method search_methods[] = { SEARCH_METHODS(ROW) };
