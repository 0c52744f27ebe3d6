#pragma once

#include "base/span.h"
