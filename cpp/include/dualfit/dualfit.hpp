// dualfit: learning under requirements.
#pragma once

#include "dualfit/audit.hpp"
#include "dualfit/catalogue.hpp"
#include "dualfit/certificate.hpp"
#include "dualfit/error.hpp"
#include "dualfit/handover.hpp"
#include "dualfit/measure.hpp"
#include "dualfit/model.hpp"
#include "dualfit/options.hpp"
#include "dualfit/problem.hpp"
#include "dualfit/result.hpp"
#include "dualfit/scorer.hpp"
#include "dualfit/table.hpp"
#include "dualfit/transport.hpp"
