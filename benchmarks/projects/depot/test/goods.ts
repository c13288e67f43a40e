export const tea = (units: number) => ({ sku: "tea", price: 450, grams: 250, units });
export const rice = (units: number) => ({ sku: "rice", price: 1000, grams: 2500, units });
