// The app's own `t`.

import { translator } from "./kit/i18n.js";
import zh_CN from "./locale/zh_CN.js";

export const t = translator({ zh_CN });
