/* Builds the image that a spec's `build` describes, and pushes it to the profile's registry. */
#pragma once

#include "client/submit/run_request.h"

/* Builds and pushes the image if the spec has `build` and its platform runs images. The request's
 * submission and spec then name the image by its digest. Progress goes to stderr. */
MUST_CHECK int image_build_if_wanted(struct run_request *run_request, struct error *err);

/* Like image_build_if_wanted(), for a spec that has `build`. Sets `out` to a new reference to what
 * `drover image build --json` prints. */
MUST_CHECK int image_build_and_report(struct run_request *run_request, json_t **out,
                                      struct error *err);

/* Checks all that it can without the network, and sets `out` to what `drover plan --json` says of
 * the build, or to null. A Dockerfile's image has no name yet, so the spec's image is set to the
 * repository. */
MUST_CHECK int image_build_plan(struct run_request *run_request, json_t **out, struct error *err);

/* True if the two specs have different `build` settings. */
bool image_build_differs(const struct spec *a, const struct spec *b);
