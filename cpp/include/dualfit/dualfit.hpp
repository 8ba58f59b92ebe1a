// dualfit: learning under requirements.
#pragma once

#include "dualfit/certificate.hpp"
#include "dualfit/error.hpp"
#include "dualfit/measure.hpp"
#include "dualfit/model.hpp"
#include "dualfit/options.hpp"
#include "dualfit/problem.hpp"
#include "dualfit/result.hpp"
#include "dualfit/table.hpp"
