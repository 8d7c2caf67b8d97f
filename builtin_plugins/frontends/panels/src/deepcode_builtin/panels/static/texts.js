// The panels' own `t`.

import { translator } from "../desktop/kit.js";
import zh_CN from "./locale/zh_CN.js";

export const t = translator({ zh_CN });
