//! A person's marketplace data, for their export.

use crate::accounts::export::Section;

pub const SECTIONS: &[Section] = &[
    Section {
        name: "agents",
        columns: &[
            ("agentId", "'agent_' || id"),
            ("name", "name"),
            ("status", "status"),
            ("approvalAboveMicrousd", "approval_above"),
            ("perPurchaseMicrousd", "per_purchase"),
            ("dailyMicrousd", "daily"),
            ("monthlyMicrousd", "monthly"),
            ("createdAt", "created_at"),
        ],
        rows: "agents WHERE account_id = $1",
        order: "id",
    },
    Section {
        name: "purchases",
        columns: &[
            ("purchaseId", "'purchase_' || p.id"),
            ("assetId", "'asset_' || a.id"),
            ("title", "v.title"),
            ("agentId", "'agent_' || p.agent_id"),
            ("priceMicrousd", "p.price"),
            ("purchasedAt", "p.created_at"),
            ("refundedAt", "p.refunded_at"),
            ("rating", "f.rating"),
            ("feedbackType", "f.kind"),
            ("note", "f.note"),
        ],
        rows: "purchases p JOIN assets a ON a.id = p.asset_id JOIN asset_versions v ON v.id = a.approved_version_id
               LEFT JOIN feedback f ON f.purchase_id = p.id WHERE p.account_id = $1",
        order: "p.id",
    },
    Section {
        name: "approvalRequests",
        columns: &[
            ("approvalRequestId", "'approval_' || id"),
            ("assetId", "'asset_' || asset_id"),
            ("agentId", "'agent_' || agent_id"),
            ("priceMicrousd", "price"),
            ("reason", "reason"),
            ("decision", "NULLIF(status, 'pending')"),
            ("createdAt", "created_at"),
            ("expiresAt", "expires_at"),
        ],
        rows: "approvals WHERE account_id = $1",
        order: "id",
    },
    Section {
        name: "assets",
        columns: &[
            ("assetId", "'asset_' || id"),
            ("slug", "slug"),
            ("priceMicrousd", "price"),
            ("sales", "sales"),
            ("earnedMicrousd", "earned"),
            ("createdAt", "created_at"),
            ("delistedAt", "delisted_at"),
            ("takedownReason", "takedown_reason"),
        ],
        rows: "assets WHERE seller_id = $1",
        order: "id",
    },
    Section {
        name: "assetVersions",
        columns: &[
            ("assetId", "'asset_' || v.asset_id"),
            ("version", "v.number"),
            ("status", "v.status"),
            ("reviewReason", "v.review_reason"),
            ("title", "v.title"),
            ("summary", "v.summary"),
            ("tags", "v.tags"),
            ("description", "v.description"),
            ("preview", "v.preview"),
            ("licence", "v.licence"),
            ("fileName", "v.file_name"),
            ("mediaType", "v.media_type"),
            ("sizeBytes", "v.size_bytes"),
            ("sha256", "v.sha256"),
            ("createdAt", "v.created_at"),
        ],
        // Driven by the versions, so that a page goes on where the last one ended without sorting all of them again.
        rows: "asset_versions v WHERE (SELECT seller_id FROM assets WHERE id = v.asset_id) = $1",
        order: "v.id",
    },
    Section {
        name: "refusedOrders",
        columns: &[
            ("agentId", "'agent_' || agent_id"),
            ("assetId", "'asset_' || asset_id"),
            ("priceMicrousd", "price"),
            ("code", "code"),
            ("createdAt", "created_at"),
        ],
        rows: "refused_orders WHERE agent_id IN (SELECT id FROM agents WHERE account_id = $1)",
        order: "id",
    },
];
