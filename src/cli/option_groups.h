/* Groups of option rows that several commands share. Each takes the tag of the command's options
 * struct, which must have the field that the group's comment names. */
#pragma once

#include "cli/option.h"
#include "spec/spec.h"

/* clang-format off */

/* `struct run_request_options request`: the overrides that an existing run also accepts. */
#define CLI_OVERRIDES(tag) \
    CLI_LIST("set", "KEY=VALUE", tag, request.settings, \
             "override a key of the file, as in resources.gpu=1"), \
    CLI_NUMBER("parallel", 1, SPEC_MAX_PARALLEL, 0, tag, request.parallel, \
               "run this many tasks at once"), \
    CLI_NUMBER("trials", 1, INT64_MAX, 0, tag, request.trials, \
               "start at most this many trials in total (sets run_cap)")

/* `struct run_request_options request`: everything that describes a new run. */
#define CLI_NEW_RUN(tag) \
    CLI_OVERRIDES(tag), \
    CLI_LIST("param", "NAME=VALUES", tag, request.params, \
             "sweep this parameter, in a run without a file"), \
    CLI_TEXT("method", "METHOD", tag, request.method, \
             "search with this method: grid, random, sobol, tpe or bayes"), \
    CLI_TEXT("maximize", "METRIC", tag, request.maximize, \
             "look for the highest value of this metric"), \
    CLI_TEXT("minimize", "METRIC", tag, request.minimize, \
             "look for the lowest value of this metric"), \
    CLI_TEXT("on", "PROFILE", tag, request.profile, \
             "where to run: local (the default), kube, or a profile")

/* `struct follow_options follow` */
#define CLI_FOLLOW(tag) \
    CLI_FLAG('d', "detach", tag, follow.detach, "return at once, and let the run continue"), \
    CLI_FLAG(0, "json", tag, follow.json, "print the status as JSON at the end")

/* `struct ranking_options ranking` */
#define CLI_RANKING(tag) \
    CLI_TEXT("maximize", "NAME", tag, ranking.maximize, "rank by this metric, highest first"), \
    CLI_TEXT("minimize", "NAME", tag, ranking.minimize, "rank by this metric, lowest first"), \
    CLI_TEXT("line", "TEXT", tag, ranking.line, \
             "read the metric from the lines that contain this text")

/* clang-format on */
